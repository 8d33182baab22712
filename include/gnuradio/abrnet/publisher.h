// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <gnuradio/abrnet/subscriber.h>

#include <deque>
#include <functional>
#include <future>

namespace gr::abrnet {

//! Makes one row's part of a PDU.
using column = std::function<pmt::pmt_t(size_t row)>;

//! PDUs that have the same keys.
struct pdu_batch {
    size_t rows;
    std::vector<column> entries; //!< each makes a (key . value) pair of the metadata
    pmt::pmt_t shared;           //!< the dictionary of what all rows have in common, which is built once
    column payload;
};

//! How much a subscriber may have left to read: a number of messages, and the bytes of their samples.
using backlog = std::pair<size_t, size_t>;

//! Publishes batches on a message output. It looks its subscribers up once, so make it in the block's start().
class publisher
{
public:
    publisher(const basic_block_sptr& block, const pmt::pmt_t& port);

    //! Every connection that its messages can travel.
    std::vector<connection> routes() const;

    //! From now on, notice subscribers whose threads die. Call it once all threads have started.
    void watch_threads();

    //! Batches go out in order. A large one is built on another thread, while the caller works on the next.
    void publish(pdu_batch batch);

    //! Publish a message that is ready made.
    void forward(const pmt::pmt_t& message);

    //! From now on, publish only to the blocks with these ids. Returns whether any is a subscriber.
    bool keep_only(const std::vector<long>& ids);

    //! Count a payload towards backlogs, for as long as some block holds it.
    void weigh(const pmt::pmt_t& payload, size_t bytes);

    void finish_sending();

    //! Whether any running block downstream has more than `limit` to read.
    bool is_any_behind(backlog limit);

    //! Whether every direct subscriber has.
    bool are_all_behind(backlog limit);

    //! Cut the queues of blocks that have ended to `limit`, and others' if `running_too`. Returns the others' losses.
    size_t shed(backlog limit, bool running_too);

private:
    void send(const pdu_batch& batch) const;
    size_t messages_within(backlog limit);

    std::vector<subscriber> d_direct, d_downstream;
    std::deque<std::pair<std::weak_ptr<pmt::pmt_base>, size_t>> d_payloads; // with their bytes, newest first
    std::future<void> d_sending; // last, so that destruction waits for it first
};

} // namespace gr::abrnet
