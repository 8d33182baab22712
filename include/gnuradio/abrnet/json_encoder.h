// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <pmt/pmt.h>

#include <string>
#include <unordered_set>
#include <vector>

namespace gr::abrnet {

/*!
 * Writes result PDUs as JSON, which in Python would hold the GIL for longer than classifying them takes.
 *
 * It knows nothing of the schema. It writes a PDU only if its form is that of one which the caller has checked: the
 * same keys and types, with each number between the same two `bounds`.
 */
class json_encoder
{
public:
    //! `bounds` rise. Numbers outside them are never written.
    explicit json_encoder(std::vector<double> bounds) : d_bounds(std::move(bounds)) {}

    void trust(const pmt::pmt_t& pdu);

    //! An object for each message, or an empty string for one that is left to the caller.
    std::vector<std::string> encode(const std::vector<pmt::pmt_t>& messages) const;

private:
    struct entry {
        const pmt::pmt_base* node;
        size_t text, form; //!< where it begins in each
    };
    struct written {
        std::string text, form;
        std::vector<entry> entries;
        bool shares_end = false;
    };

    bool add_metadata(const pmt::pmt_t& pdu, const written& earlier, written& out) const;
    bool add_payload(const pmt::pmt_t& pdu, written& out) const;
    bool add_value(const pmt::pmt_t& value, written& out) const;
    bool add_ranges(double least, double most, written& out) const;

    std::vector<double> d_bounds;
    std::unordered_set<std::string> d_forms;
};

} // namespace gr::abrnet
