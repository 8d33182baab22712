// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <gnuradio/block.h>

#include <ctime>
#include <optional>
#include <tuple>
#include <vector>

namespace gr::abrnet {

//! A message connection: the id of the block that sends and its port, then those of the block that receives.
using connection = std::tuple<long, std::string, long, std::string>;

//! A message input of a running flowgraph, as its publisher sees it.
class subscriber
{
public:
    subscriber(const block_sptr& block, pmt::pmt_t port, connection route);

    //! The inputs connected to one output.
    static std::vector<subscriber> of(const basic_block_sptr& block, const pmt::pmt_t& port);

    //! Every input that messages from one output can reach, through any number of blocks with no stream input.
    static std::vector<subscriber> downstream_of(const basic_block_sptr& block, const pmt::pmt_t& port);

    //! From now on, notice if its thread dies. Call it once all threads have started.
    void watch_thread();

    bool is_running() const;

    //! Whether it has more than `allowed` messages to read, and can still read them.
    bool is_behind(size_t allowed) const;

    void post(const std::vector<pmt::pmt_t>& messages) const;

    //! Drop its oldest messages until `allowed` are left, and return how many went.
    size_t shed(size_t allowed) const;

    const connection& route() const { return d_route; }

private:
    std::weak_ptr<block> d_block;
    pmt::pmt_t d_port;
    connection d_route;
    std::optional<clockid_t> d_thread_clock;
};

} // namespace gr::abrnet
