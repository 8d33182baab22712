// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <gnuradio/abrnet/subscriber.h>

#include <chrono>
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

//! Publishes batches on a message output. It looks its subscribers up once, so make it after the flowgraph starts.
class publisher
{
public:
    publisher(const basic_block_sptr& block, const pmt::pmt_t& port);

    //! Batches go out in order. A large one is built on another thread, while the caller works on the next.
    void publish(pdu_batch batch);

    //! Wait until no running block downstream has more than `backlog` messages to read; false if time ran out.
    bool wait_for_subscribers(size_t backlog, std::chrono::duration<double> timeout);

private:
    void send(const pdu_batch& batch) const;
    void finish_sending();

    std::vector<subscriber> d_direct, d_downstream;
    std::future<void> d_sending; // last, so that destruction waits for it first
};

} // namespace gr::abrnet
