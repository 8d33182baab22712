// SPDX-License-Identifier: GPL-3.0-or-later

#include "convert.h"

#include <gnuradio/abrnet/json_encoder.h>
#include <gnuradio/abrnet/stream.h>
#include <gnuradio/hier_block2.h>
#include <pybind11/complex.h>
#include <pybind11/stl.h>

#include <boost/thread/thread.hpp>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace py = pybind11;
using namespace gr::abrnet;

namespace {

//! The vector of each PDU: `samples` if there are any, and otherwise the probabilities.
column payload_of(publisher& self, const py::array& probabilities, const py::object& samples)
{
    if (samples.is_none())
        return values_of(probabilities);
    const auto array = samples.cast<py::array_t<gr_complex, py::array::c_style | py::array::forcecast>>();
    const auto vector = pmt::init_c32vector(array.size(), array.data());
    self.weigh(vector, array.size() * sizeof(gr_complex));
    return [vector](size_t) { return vector; };
}

void publish(publisher& self,
             const py::dict& columns,
             const py::dict& shared,
             const py::object& samples,
             const pmt::pmt_t& extra)
{
    const auto probabilities = columns["probabilities"].cast<py::array>();
    pdu_batch batch{ size_t(probabilities.shape(0)), {}, extra, payload_of(self, probabilities, samples) };
    for (const auto& [key, value] : columns) {
        if (!py::isinstance<py::array>(value) || py::len(value) != batch.rows)
            throw py::value_error("columns must be arrays of one length");
        if (!samples.is_none() || key.cast<std::string>() != "probabilities")
            batch.entries.push_back(entries_of(to_pmt(key), value.cast<py::array>()));
    }
    for (const auto& [key, value] : shared)
        batch.shared = pmt::acons(to_pmt(key), to_pmt(value), batch.shared);
    py::gil_scoped_release release;
    self.publish(std::move(batch));
}

python_converter& converter()
{
    // Symbols are never freed, so neither are their strings; leaked, since Python is gone before static destructors.
    static auto& convert = *new python_converter;
    return convert;
}

//! `first` and the messages that wait behind it on `in`, as many as stay in the cache.
std::vector<pmt::pmt_t> take_waiting(const gr::basic_block_sptr& block, const pmt::pmt_t& first)
{
    constexpr size_t MOST = 256;
    static const auto port = pmt::intern("in");
    std::vector<pmt::pmt_t> messages{ first };
    for (pmt::pmt_t next; messages.size() < MOST && (next = block->delete_head_nowait(port));)
        messages.push_back(next);
    return messages;
}

py::list take_json(const json_encoder& self, const gr::basic_block_sptr& block, const pmt::pmt_t& first)
{
    std::vector<pmt::pmt_t> messages;
    std::vector<std::string> objects;
    {
        py::gil_scoped_release release;
        objects = self.encode(messages = take_waiting(block, first));
        for (size_t index = 0; index < messages.size(); index++)
            if (!objects[index].empty())
                messages[index].reset();
    }
    py::list taken(messages.size());
    for (size_t index = 0; index < messages.size(); index++)
        taken[index] = messages[index] ? py::cast(messages[index]) : py::bytes(objects[index]);
    return taken;
}

py::list take_values(const gr::basic_block_sptr& block, const pmt::pmt_t& first, const std::vector<std::string>& names)
{
    std::vector<std::vector<pmt::pmt_t>> rows;
    {
        py::gil_scoped_release release;
        std::vector<pmt::pmt_t> keys(names.size());
        std::transform(names.begin(), names.end(), keys.begin(), pmt::intern);
        for (const auto& message : take_waiting(block, first)) {
            auto& row = rows.emplace_back(keys.size(), pmt::PMT_NIL);
            size_t found = 0;
            for (auto rest = pmt::car(message); found < keys.size() && rest->is_pair(); rest = pmt::cdr(rest)) {
                const auto entry = pmt::car(rest);
                if (const auto key = std::find(keys.begin(), keys.end(), pmt::car(entry)); key != keys.end()) {
                    row[key - keys.begin()] = pmt::cdr(entry);
                    found++;
                }
            }
        }
    }
    py::list taken;
    for (const auto& row : rows) {
        py::tuple values(row.size());
        for (size_t index = 0; index < row.size(); index++)
            values[index] = converter()(row[index]);
        taken.append(values);
    }
    return taken;
}

py::dict pdu_to_dict(const pmt::pmt_t& pdu)
{
    if (!pmt::is_pdu(pdu))
        throw py::value_error("the message is not a PDU");
    auto& convert = converter();
    py::dict result;
    for (auto rest = pmt::car(pdu); pmt::is_pair(rest); rest = pmt::cdr(rest))
        if (const auto entry = pmt::car(rest); pmt::is_pair(entry) && pmt::is_symbol(pmt::car(entry)))
            result[convert(pmt::car(entry))] = convert(pmt::cdr(entry));
    if (pmt::is_f32vector(pmt::cdr(pdu)))
        result["probabilities"] = convert(pmt::cdr(pdu));
    return result;
}

//! Lends a vector's bytes to Python, and keeps it alive meanwhile.
struct Payload {
    pmt::pmt_t vector;

    py::buffer_info bytes() const
    {
        size_t count;
        const auto data = static_cast<const uint8_t*>(pmt::uniform_vector_elements(vector, count));
        return { data, static_cast<py::ssize_t>(count) };
    }
};

Payload pdu_samples(const pmt::pmt_t& pdu)
{
    if (!pmt::is_pdu(pdu) || !pmt::is_c32vector(pmt::cdr(pdu)))
        throw py::value_error("the message is not a PDU of complex samples");
    return { pmt::cdr(pdu) };
}

size_t count_samples(const pmt::pmt_t& message)
{
    return pmt::is_pair(message) && pmt::is_uniform_vector(pmt::cdr(message)) ? pmt::length(pmt::cdr(message)) : 0;
}

py::bytes unread_samples(const gr::basic_block_sptr& block)
{
    const auto bytes = unread_input(block);
    return { bytes.data(), bytes.size() };
}

//! Python's own pointer and this argument are two of the owners.
bool is_in_use(const gr::basic_block_sptr& block) { return block.use_count() > 2; }

//! glibc keeps for each thread the most that it ever held at once.
void release_free_memory()
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void end_block(const gr::basic_block_sptr& block, const pmt::pmt_t& done)
{
    gr::cast_to_block_sptr(block)->system_handler(done);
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

    py::class_<publisher>(module, "Publisher", "Publishes on a block's message output; see publisher.h.")
        .def(py::init<const gr::basic_block_sptr&, const pmt::pmt_t&>(), py::arg("block"), py::arg("port"))
        .def("publish",
             &publish,
             "Publish a PDU for each row of `columns`, with the keys of `shared` and of the PMT dictionary `extra`.",
             py::arg("columns"),
             py::arg("shared"),
             py::arg("samples") = py::none(),
             py::arg("extra") = pmt::make_dict())
        .def("forward", &publisher::forward, py::arg("message"))
        .def("keep_only", &publisher::keep_only, py::arg("ids"))
        .def("routes", &publisher::routes)
        .def("watch_threads", &publisher::watch_threads)
        .def("finish_sending", &publisher::finish_sending, py::call_guard<py::gil_scoped_release>())
        .def("is_any_behind", &publisher::is_any_behind, py::arg("limit"))
        .def("are_all_behind", &publisher::are_all_behind, py::arg("limit"))
        .def("shed", &publisher::shed, py::arg("limit"), py::arg("running_too"));

    py::class_<json_encoder>(module, "JsonEncoder", "Writes results as JSON without the GIL; see json_encoder.h.")
        .def(py::init<std::vector<double>>(), py::arg("bounds"))
        .def("trust", &json_encoder::trust, "From now on, write the PDUs that have this one's form.", py::arg("pdu"))
        .def("take",
             &take_json,
             "A message and some that wait behind it on `in`: each as bytes of JSON, or as it is if it is not trusted.",
             py::arg("block"),
             py::arg("first"));
    module.def("take_values",
               &take_values,
               "A result and some that wait behind it on `in`: of each, a tuple of the values of `keys`.",
               py::arg("block"),
               py::arg("first"),
               py::arg("keys"));

    module.def("is_in_use", &is_in_use, "Whether a flowgraph or a thread holds the block.", py::arg("block"));
    module.def("is_stopping",
               &boost::this_thread::interruption_requested,
               "Whether stop() or lock() has asked the calling block's thread to end.");
    module.def(
        "unlock",
        [](const gr::hier_block2_sptr& block) { block->unlock(); },
        "A hier block's own unlock() keeps the GIL, and so waits for ever for Python blocks to stop.",
        py::arg("block"),
        py::call_guard<py::gil_scoped_release>());
    module.def("end_block", &end_block, "Obey a `done` message.", py::arg("block"), py::arg("done"));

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
    module.def("unread_samples", &unread_samples, "The bytes that wait on a block's input.", py::arg("block"));
    module.def("release_free_memory", &release_free_memory, py::call_guard<py::gil_scoped_release>());
    module.def("count_samples", &count_samples, "The length of a PDU's vector; 0 for others.", py::arg("message"));
    py::class_<Payload>(module, "Payload", py::buffer_protocol(), py::module_local()).def_buffer(&Payload::bytes);
    module.def("pdu_samples", &pdu_samples, "The bytes of a complex PDU; PMT's own way is a list.", py::arg("pdu"));
    module.def("pdu_to_dict",
               &pdu_to_dict,
               "A result message as plain Python values, with its payload under `probabilities`.",
               py::arg("pdu"));
}
