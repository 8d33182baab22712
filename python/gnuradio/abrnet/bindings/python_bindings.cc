// SPDX-License-Identifier: GPL-3.0-or-later

#include "convert.h"

#include <gnuradio/abrnet/stream.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::abrnet;

namespace {

void publish(publisher& self, const py::dict& columns, const py::dict& shared, const pmt::pmt_t& extra)
{
    const auto payload = columns["probabilities"].cast<py::array>();
    pdu_batch batch{ size_t(payload.shape(0)), {}, extra, values_of(payload) };
    for (const auto& [key, value] : columns) {
        if (!py::isinstance<py::array>(value) || py::len(value) != batch.rows)
            throw py::value_error("columns must be arrays of one length");
        if (!value.is(payload))
            batch.entries.push_back(entries_of(to_pmt(key), value.cast<py::array>()));
    }
    for (const auto& [key, value] : shared) {
        const auto name = key.cast<std::string>();
        const bool counts_samples = name == "sample_count" || name == "skipped";
        const auto converted = counts_samples ? pmt::from_uint64(value.cast<uint64_t>()) : to_pmt(value);
        batch.shared = pmt::acons(pmt::intern(name), converted, batch.shared);
    }
    py::gil_scoped_release release;
    self.publish(std::move(batch));
}

py::dict pdu_to_dict(const pmt::pmt_t& pdu)
{
    if (!pmt::is_pdu(pdu))
        throw py::value_error("the message is not a PDU");
    // Symbols are never freed, so neither are their strings; leaked, since Python is gone before static destructors.
    static auto& convert = *new python_converter;
    py::dict result;
    for (auto rest = pmt::car(pdu); pmt::is_pair(rest); rest = pmt::cdr(rest))
        if (const auto entry = pmt::car(rest); pmt::is_pair(entry) && pmt::is_symbol(pmt::car(entry)))
            result[convert(pmt::car(entry))] = convert(pmt::cdr(entry));
    if (pmt::is_f32vector(pmt::cdr(pdu)))
        result["probabilities"] = convert(pmt::cdr(pdu));
    return result;
}

py::bytes pdu_samples(const pmt::pmt_t& pdu)
{
    if (!pmt::is_pdu(pdu) || !pmt::is_c32vector(pmt::cdr(pdu)))
        throw py::value_error("the message is not a PDU of complex samples");
    size_t bytes;
    const auto data = static_cast<const char*>(pmt::uniform_vector_elements(pmt::cdr(pdu), bytes));
    return { data, bytes };
}

py::dict
tags_by_key(const gr::basic_block_sptr& block, const std::vector<std::string>& keys, uint64_t start, uint64_t end)
{
    const auto tags = read_tags(block, start, end);
    python_converter convert;
    py::dict found;
    for (size_t index = 0; index < keys.size() && !tags.empty(); index++) {
        const auto key = pmt::intern(keys[index]);
        std::vector<int64_t> offsets;
        py::list values;
        for (const auto& tag : tags) {
            if (tag.key == key && tag.offset >= start && tag.offset < end) {
                offsets.push_back(tag.offset - start);
                values.append(convert(tag.value));
            }
        }
        if (!offsets.empty()) {
            const py::bytes packed(reinterpret_cast<const char*>(offsets.data()), offsets.size() * sizeof(int64_t));
            const auto array = py::module_::import("numpy").attr("frombuffer")(packed, "int64");
            found[py::str(keys[index])] = py::make_tuple(array, values);
        }
    }
    return found;
}

void tag_evenly(
    const gr::basic_block_sptr& block, const std::string& key, const py::array& values, uint64_t start, uint64_t step)
{
    const auto value_of = values_of(values);
    std::vector<pmt::pmt_t> converted(values.size());
    py::gil_scoped_release release;
    for (size_t row = 0; row < converted.size(); row++)
        converted[row] = value_of(row);
    write_tags(block, pmt::intern(key), converted, start, step);
}

} // namespace

PYBIND11_MODULE(abrnet_python, module)
{
    module.doc() = "What a Python block cannot do, or not at line rate.";
    py::module_::import("gnuradio.gr"); // registers the block and PMT types

    py::class_<publisher>(module, "Publisher", "Publishes on a block's message output; make it after the start.")
        .def(py::init<const gr::basic_block_sptr&, const pmt::pmt_t&>(), py::arg("block"), py::arg("port"))
        .def("publish",
             &publish,
             "Publish a PDU for each row of `columns`, with the keys of `shared` and of the PMT dictionary `extra`.",
             py::arg("columns"),
             py::arg("shared"),
             py::arg("extra") = pmt::make_dict())
        .def(
            "wait_for_subscribers",
            [](publisher& self, size_t backlog, double seconds) {
                return self.wait_for_subscribers(backlog, std::chrono::duration<double>(seconds));
            },
            "Wait until no block downstream has more than `backlog` messages to read; False if time ran out.",
            py::arg("backlog"),
            py::arg("seconds"),
            py::call_guard<py::gil_scoped_release>());

    py::class_<input_state>(module, "InputState", "The buffer of a block's input, at one instant.")
        .def(py::init(&read_input_state), py::arg("block"))
        .def_readonly("run", &input_state::run)
        .def_readonly("position", &input_state::position)
        .def_readonly("available", &input_state::available)
        .def_readonly("capacity", &input_state::capacity)
        .def_readonly("done", &input_state::done);

    module.def("read_tags",
               &tags_by_key,
               "For each of `keys` on input samples [start, end): the offsets from `start`, and the values.",
               py::arg("block"),
               py::arg("keys"),
               py::arg("start"),
               py::arg("end"));
    module.def("write_tags",
               &tag_evenly,
               "Tag the output with `values`, one every `step` samples from `start`.",
               py::arg("block"),
               py::arg("key"),
               py::arg("values"),
               py::arg("start"),
               py::arg("step"));
    module.def("pdu_samples", &pdu_samples, "The bytes of a complex PDU; PMT's own way is a list.", py::arg("pdu"));
    module.def("pdu_to_dict",
               &pdu_to_dict,
               "A result message as plain Python values, with its payload under `probabilities`.",
               py::arg("pdu"));
}
