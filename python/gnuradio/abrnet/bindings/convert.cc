// SPDX-License-Identifier: GPL-3.0-or-later

#include "convert.h"

namespace py = pybind11;

namespace gr::abrnet {

namespace {

// The layout of abrnet.inference.results.TIME.
struct timestamp {
    uint64_t seconds;
    double fraction;
};

bool is_flat(const py::array& array) { return array.ndim() == 1 && (array.flags() & py::array::c_style); }

template <typename T>
std::vector<T> copy_of(const py::array& array)
{
    const auto data = static_cast<const T*>(array.data());
    return { data, data + array.size() };
}

template <typename T, typename Make>
column from_scalars(const py::array& array, Make make)
{
    return [data = copy_of<T>(array), make](size_t row) { return make(data[row]); };
}

//! An array of strings repeats a few objects, so each is converted once and its PMT shared.
template <typename Make>
column from_objects(const py::array& array, Make make)
{
    auto objects = copy_of<PyObject*>(array);
    std::unordered_map<PyObject*, pmt::pmt_t> made;
    for (const auto object : objects)
        if (!made.count(object))
            made[object] = make(to_pmt(object));
    return [objects = std::move(objects), made = std::move(made)](size_t row) { return made.at(objects[row]); };
}

template <typename Sequence, typename Element>
py::object collect(size_t length, Element element)
{
    Sequence sequence(length);
    for (size_t index = 0; index < length; index++)
        sequence[index] = element(index);
    return std::move(sequence);
}

} // namespace

column values_of(const py::array& array)
{
    if (py::isinstance<py::array_t<float>>(array) && array.ndim() == 2) {
        return [data = copy_of<float>(py::array::ensure(array, py::array::c_style)), width = size_t(array.shape(1))](
                   size_t row) { return pmt::init_f32vector(width, data.data() + row * width); };
    }
    if (is_flat(array)) {
        if (py::isinstance<py::array_t<float>>(array))
            return from_scalars<float>(array, pmt::from_double);
        if (py::isinstance<py::array_t<double>>(array))
            return from_scalars<double>(array, pmt::from_double);
        if (py::isinstance<py::array_t<int64_t>>(array))
            return from_scalars<int64_t>(array, pmt::from_long);
        if (py::isinstance<py::array_t<uint64_t>>(array))
            return from_scalars<uint64_t>(array, pmt::from_uint64);
        if (py::isinstance<py::array_t<bool>>(array))
            return from_scalars<uint8_t>(array, pmt::from_bool);
        const auto kind = array.dtype().attr("kind").cast<std::string>();
        if (kind == "O")
            return from_objects(array, [](const pmt::pmt_t& value) { return value; });
        if (kind == "V" && array.attr("itemsize").cast<size_t>() == sizeof(timestamp))
            return from_scalars<timestamp>(array, [](const timestamp& time) {
                return pmt::make_tuple(pmt::from_uint64(time.seconds), pmt::from_double(time.fraction));
            });
    }
    throw py::type_error("a column of " + py::str(array.dtype()).cast<std::string>() + " has no PMT form");
}

column entries_of(const pmt::pmt_t& key, const py::array& array)
{
    if (array.dtype().attr("hasobject").cast<bool>() && is_flat(array))
        return from_objects(array, [&key](const pmt::pmt_t& value) { return pmt::cons(key, value); });
    return [key, values = values_of(array)](size_t row) { return pmt::cons(key, values(row)); };
}

pmt::pmt_t to_pmt(py::handle value)
{
    if (py::isinstance<py::str>(value))
        return pmt::intern(value.cast<std::string>());
    if (py::isinstance<py::float_>(value))
        return pmt::from_double(value.cast<double>());
    if (py::isinstance<py::bool_>(value))
        return pmt::from_bool(value.cast<bool>());
    if (py::isinstance<py::int_>(value))
        return pmt::from_long(value.cast<long>());
    if (py::isinstance<py::list>(value) || py::isinstance<py::tuple>(value)) {
        auto vector = pmt::make_vector(py::len(value), pmt::PMT_NIL);
        size_t index = 0;
        for (const auto element : value)
            pmt::vector_set(vector, index++, to_pmt(element));
        return py::isinstance<py::tuple>(value) ? pmt::to_tuple(vector) : vector;
    }
    if (py::isinstance<py::array_t<float>>(value) && is_flat(value.cast<py::array>()))
        return pmt::init_f32vector(py::len(value), copy_of<float>(value.cast<py::array>()));
    if (std::string_view(Py_TYPE(value.ptr())->tp_name) == "numpy.uint64")
        return pmt::from_uint64(value.cast<uint64_t>());
    return pmt::from_double(value.cast<double>());
}

py::object python_converter::operator()(const pmt::pmt_t& value)
{
    if (pmt::is_symbol(value)) {
        auto& text = d_strings[value];
        if (!text)
            text = py::bytes(pmt::symbol_to_string(value)).attr("decode")("utf-8", "replace");
        return text;
    }
    if (pmt::is_real(value))
        return py::float_(pmt::to_double(value));
    if (pmt::is_integer(value))
        return py::int_(pmt::to_long(value));
    if (pmt::is_uint64(value))
        return py::int_(pmt::to_uint64(value));
    if (pmt::is_bool(value))
        return py::bool_(pmt::to_bool(value));
    if (pmt::is_f32vector(value)) {
        size_t length;
        const float* elements = pmt::f32vector_elements(value, length);
        return collect<py::list>(length, [&](size_t index) { return py::float_(elements[index]); });
    }
    if (pmt::is_vector(value))
        return collect<py::list>(pmt::length(value),
                                 [&](size_t index) { return (*this)(pmt::vector_ref(value, index)); });
    if (pmt::is_tuple(value))
        return collect<py::tuple>(pmt::length(value),
                                  [&](size_t index) { return (*this)(pmt::tuple_ref(value, index)); });
    return py::none();
}

} // namespace gr::abrnet
