// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <gnuradio/block.h>

#include <ctime>
#include <optional>
#include <vector>

namespace gr::abrnet {

//! A message input of a running flowgraph, as its publisher sees it.
class subscriber
{
public:
    subscriber(const block_sptr& block, pmt::pmt_t port);

    //! The inputs connected to one output.
    static std::vector<subscriber> of(const basic_block_sptr& block, const pmt::pmt_t& port);

    //! Every input that messages from one output can reach, through any number of blocks.
    static std::vector<subscriber> downstream_of(const basic_block_sptr& block, const pmt::pmt_t& port);

    //! How many messages it has yet to take; 0 if it never will.
    size_t backlog() const;

    void post(const std::vector<pmt::pmt_t>& messages) const;

private:
    bool is_running(block& block) const;

    std::weak_ptr<block> d_block;
    pmt::pmt_t d_port;
    std::optional<clockid_t> d_thread_clock;
};

} // namespace gr::abrnet
