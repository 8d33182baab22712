// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/abrnet/publisher.h>

#include <algorithm>

namespace gr::abrnet {

publisher::publisher(const basic_block_sptr& block, const pmt::pmt_t& port)
    : d_direct(subscriber::of(block, port)), d_downstream(subscriber::downstream_of(block, port))
{
}

std::vector<connection> publisher::routes() const
{
    std::vector<connection> found;
    for (const auto& target : d_downstream)
        found.push_back(target.route());
    return found;
}

void publisher::watch_threads()
{
    for (auto* targets : { &d_direct, &d_downstream })
        for (auto& target : *targets)
            target.watch_thread();
}

void publisher::publish(pdu_batch batch)
{
    // A PDU costs about 2 us of allocation, and a thread about 30.
    constexpr size_t WORTH_A_THREAD = 128;
    finish_sending();
    if (d_direct.empty())
        return;
    if (batch.rows < WORTH_A_THREAD)
        send(batch);
    else
        d_sending = std::async(std::launch::async, [this, batch = std::move(batch)] { send(batch); });
}

void publisher::finish_sending()
{
    if (d_sending.valid())
        d_sending.get();
}

void publisher::send(const pdu_batch& batch) const
{
    // Building all before posting any wakes each subscriber once, not once a message.
    std::vector<pmt::pmt_t> pdus;
    pdus.reserve(batch.rows);
    for (size_t row = 0; row < batch.rows; row++) {
        auto metadata = batch.shared;
        for (auto entry = batch.entries.rbegin(); entry != batch.entries.rend(); ++entry)
            metadata = pmt::dcons((*entry)(row), metadata);
        pdus.push_back(pmt::cons(metadata, batch.payload(row)));
    }
    for (const auto& target : d_direct)
        target.post(pdus);
}

void publisher::forward(const pmt::pmt_t& message)
{
    finish_sending();
    for (const auto& target : d_direct)
        target.post({ message });
}

bool publisher::keep_only(const std::vector<long>& ids)
{
    finish_sending();
    const auto is_other = [&](const subscriber& each) {
        return std::find(ids.begin(), ids.end(), std::get<2>(each.route())) == ids.end();
    };
    d_direct.erase(std::remove_if(d_direct.begin(), d_direct.end(), is_other), d_direct.end());
    return !d_direct.empty();
}

void publisher::weigh(const pmt::pmt_t& payload, size_t bytes)
{
    // More than any backlog. A block that stores its messages holds every payload.
    constexpr size_t MAX_WEIGHED = 16384;
    d_payloads.emplace_front(payload, bytes);
    if (d_payloads.size() > MAX_WEIGHED)
        d_payloads.pop_back();
}

size_t publisher::messages_within(backlog limit)
{
    // A queue tells only its length. It is taken to hold the newest of the payloads that have not been freed.
    const auto is_freed = [](const auto& payload) { return payload.first.expired(); };
    d_payloads.erase(std::remove_if(d_payloads.begin(), d_payloads.end(), is_freed), d_payloads.end());
    const auto [messages, bytes] = limit;
    size_t total = 0;
    for (size_t count = 0; count < std::min(messages, d_payloads.size()); count++)
        if ((total += d_payloads[count].second) > bytes)
            return std::max<size_t>(count, 1);
    return messages;
}

bool publisher::is_any_behind(backlog limit)
{
    const size_t allowed = messages_within(limit);
    return std::any_of(d_downstream.begin(), d_downstream.end(), [=](auto& each) { return each.is_behind(allowed); });
}

bool publisher::are_all_behind(backlog limit)
{
    const size_t allowed = messages_within(limit);
    return std::all_of(d_direct.begin(), d_direct.end(), [=](auto& each) { return each.is_behind(allowed); });
}

size_t publisher::shed(backlog limit, bool running_too)
{
    const size_t allowed = messages_within(limit);
    size_t lost = 0;
    for (const auto& target : d_downstream) {
        if (!target.is_running())
            target.shed(allowed);
        else if (running_too)
            lost += target.shed(allowed);
    }
    return lost;
}

} // namespace gr::abrnet
