// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/abrnet/subscriber.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>

#include <pthread.h>
#include <set>

namespace gr::abrnet {

namespace {

// A block whose thread has ended may only be paused by lock(), so it is still sent this many.
constexpr size_t MAX_UNREAD = 16384;

} // namespace

subscriber::subscriber(const block_sptr& block, pmt::pmt_t port) : d_block(block), d_port(std::move(port))
{
#ifdef __linux__
    // An exception in a handler ends the block's thread and sets no flag. The thread's CPU clock ends with it.
    clockid_t clock;
    if (is_running(*block) && pthread_getcpuclockid(block->detail()->thread, &clock) == 0)
        d_thread_clock = clock;
#endif
}

std::vector<subscriber> subscriber::of(const basic_block_sptr& block, const pmt::pmt_t& port)
{
    std::vector<subscriber> found;
    for (auto rest = block->message_subscribers(port); pmt::is_pair(rest); rest = pmt::cdr(rest)) {
        const auto target = cast_to_block_sptr(global_block_registry.block_lookup(pmt::caar(rest)));
        if (target)
            found.emplace_back(target, pmt::cdar(rest));
    }
    return found;
}

std::vector<subscriber> subscriber::downstream_of(const basic_block_sptr& block, const pmt::pmt_t& port)
{
    auto found = of(block, port);
    std::set<basic_block_sptr> visited{ block };
    for (size_t next = 0; next < found.size(); next++) {
        const auto relay = found[next].d_block.lock();
        if (!relay || !visited.insert(relay).second)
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

bool subscriber::is_running(block& block) const
{
    const auto detail = block.detail();
    timespec unused;
    return detail && detail->threaded && !detail->done() && !block.finished() &&
           (!d_thread_clock || clock_gettime(*d_thread_clock, &unused) == 0);
}

size_t subscriber::backlog() const
{
    const auto block = d_block.lock();
    const size_t waiting = block ? block->nmsgs(d_port) : 0;
    return waiting && is_running(*block) ? waiting : 0;
}

void subscriber::post(const std::vector<pmt::pmt_t>& messages) const
{
    const auto block = d_block.lock();
    if (!block || (block->nmsgs(d_port) > MAX_UNREAD && !is_running(*block)))
        return;
    for (const auto& message : messages)
        block->insert_tail(d_port, message);
}

} // namespace gr::abrnet
