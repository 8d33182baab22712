// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/abrnet/publisher.h>

#include <algorithm>
#include <thread>

namespace gr::abrnet {

publisher::publisher(const basic_block_sptr& block, const pmt::pmt_t& port)
    : d_direct(subscriber::of(block, port)), d_downstream(subscriber::downstream_of(block, port))
{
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

bool publisher::wait_for_subscribers(size_t backlog, std::chrono::duration<double> timeout)
{
    using namespace std::chrono;
    if (backlog == 0)
        finish_sending();
    const auto deadline = steady_clock::now() + timeout;
    const auto is_behind = [backlog](const subscriber& target) { return target.backlog() > backlog; };
    // A queue gives no signal when it shrinks.
    while (std::any_of(d_downstream.begin(), d_downstream.end(), is_behind)) {
        if (steady_clock::now() >= deadline)
            return false;
        std::this_thread::sleep_for(milliseconds(1));
    }
    return true;
}

} // namespace gr::abrnet
