// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/abrnet/subscriber.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>

#include <pthread.h>
#include <set>

namespace gr::abrnet {

namespace {

//! Null for a block of an earlier flowgraph that has been freed: GNU Radio keeps its subscription.
block_sptr block_named(const pmt::pmt_t& alias)
{
    try {
        return cast_to_block_sptr(global_block_registry.block_lookup(alias));
    } catch (const std::exception&) {
        return nullptr;
    }
}

} // namespace

subscriber::subscriber(const block_sptr& block, pmt::pmt_t port, connection route)
    : d_block(block), d_port(std::move(port)), d_route(std::move(route))
{
}

std::vector<subscriber> subscriber::of(const basic_block_sptr& block, const pmt::pmt_t& port)
{
    std::vector<subscriber> found;
    for (auto rest = block->message_subscribers(port); pmt::is_pair(rest); rest = pmt::cdr(rest)) {
        const auto input = pmt::cdar(rest);
        if (const auto target = block_named(pmt::caar(rest))) {
            const connection route{
                block->unique_id(), pmt::symbol_to_string(port), target->unique_id(), pmt::symbol_to_string(input)
            };
            found.emplace_back(target, input, route);
        }
    }
    return found;
}

std::vector<subscriber> subscriber::downstream_of(const basic_block_sptr& block, const pmt::pmt_t& port)
{
    auto found = of(block, port);
    std::set<basic_block_sptr> visited{ block };
    for (size_t next = 0; next < found.size(); next++) {
        const auto relay = found[next].d_block.lock();
        // What a stream block publishes comes of its samples, and not of the messages that steer it.
        if (!relay || relay->input_signature()->min_streams() > 0 || !visited.insert(relay).second)
            continue;
        const auto ports = relay->message_ports_out();
        for (size_t index = 0; index < pmt::length(ports); index++)
            for (auto& further : of(relay, pmt::vector_ref(ports, index)))
                // A loop back to the publisher is read only when the publisher stops waiting.
                if (further.d_block.lock() != block)
                    found.push_back(std::move(further));
    }
    return found;
}

void subscriber::watch_thread()
{
#ifdef __linux__
    // An exception in a handler ends the block's thread and sets no flag. The thread's CPU clock ends with it.
    clockid_t clock;
    const auto block = d_block.lock();
    if (block && is_running() && pthread_getcpuclockid(block->detail()->thread, &clock) == 0)
        d_thread_clock = clock;
#endif
}

bool subscriber::is_running() const
{
    const auto block = d_block.lock();
    const auto detail = block ? block->detail() : nullptr;
    timespec unused;
    return detail && detail->threaded && !detail->done() && !block->finished() &&
           (!d_thread_clock || clock_gettime(*d_thread_clock, &unused) == 0);
}

bool subscriber::is_behind(size_t allowed) const
{
    const auto block = d_block.lock();
    return block && block->nmsgs(d_port) > allowed && is_running();
}

void subscriber::post(const std::vector<pmt::pmt_t>& messages) const
{
    if (const auto block = d_block.lock())
        for (const auto& message : messages)
            block->insert_tail(d_port, message);
}

size_t subscriber::shed(size_t allowed) const
{
    const auto block = d_block.lock();
    size_t dropped = 0;
    while (block && block->nmsgs(d_port) > allowed && block->delete_head_nowait(d_port))
        dropped++;
    return dropped;
}

} // namespace gr::abrnet
