// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <gnuradio/abrnet/publisher.h>
#include <pybind11/numpy.h>

#include <unordered_map>

namespace gr::abrnet {

//! Turns PMTs into plain Python values, making each symbol's string only once.
class python_converter
{
public:
    //! None for what JSON has no form of, such as a complex number.
    pybind11::object operator()(const pmt::pmt_t& value);

private:
    std::unordered_map<pmt::pmt_t, pybind11::object> d_strings;
};

//! Reads the PMT of each row from an array. It keeps a copy, and needs no GIL.
column values_of(const pybind11::array& array);

//! The same, as (key . value) pairs.
column entries_of(const pmt::pmt_t& key, const pybind11::array& array);

//! The PMT of a string, a bool, a number (NumPy's uint64 too), a float32 array, or a list or tuple of them.
pmt::pmt_t to_pmt(pybind11::handle value);

} // namespace gr::abrnet
