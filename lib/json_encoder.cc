// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/abrnet/json_encoder.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace gr::abrnet {

namespace {

constexpr size_t MAX_FORMS = 4096;
constexpr size_t USUAL_LENGTH = 1024;

template <typename Number>
void add_number(Number number, std::string& text)
{
    char digits[32];
    const auto end = std::to_chars(digits, digits + sizeof digits, number).ptr;
    text.append(digits, end);
    if (std::is_floating_point_v<Number> && std::none_of(digits, end, [](char c) { return c == '.' || c == 'e'; }))
        text += ".0"; // or readers would take it for an integer
}

//! False for text that would need escapes, or a check of its UTF-8.
bool add_symbol(const pmt::pmt_t& symbol, std::string& text)
{
    const auto name = pmt::symbol_to_string(symbol);
    ((text += '"') += name) += '"';
    return std::all_of(name.begin(), name.end(), [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

void close_with(char bracket, std::string& text)
{
    if (text.back() == ',')
        text.pop_back();
    text += bracket;
}

} // namespace

void json_encoder::trust(const pmt::pmt_t& pdu)
{
    written out;
    if (!add_metadata(pdu, {}, out) || !add_payload(pdu, out))
        return;
    std::unordered_set<pmt::pmt_t> keys;
    if (pmt::is_f32vector(pmt::cdr(pdu)))
        keys.insert(pmt::intern("probabilities"));
    for (auto rest = pmt::car(pdu); pmt::is_pair(rest); rest = pmt::cdr(rest))
        if (!keys.insert(pmt::caar(rest)).second)
            return;
    if (d_forms.size() == MAX_FORMS)
        d_forms.clear();
    d_forms.insert(out.form);
}

std::vector<std::string> json_encoder::encode(const std::vector<pmt::pmt_t>& messages) const
{
    std::vector<std::string> objects(messages.size());
    written earlier, out;
    for (size_t index = 0; index < messages.size(); index++) {
        if (!add_metadata(messages[index], earlier, out))
            continue;
        if (!out.shares_end)
            earlier = out;
        if (add_payload(messages[index], out) && d_forms.count(out.form))
            objects[index] = out.text;
    }
    return objects;
}

bool json_encoder::add_metadata(const pmt::pmt_t& pdu, const written& earlier, written& out) const
{
    if (!pmt::is_pdu(pdu))
        return false;
    out.text.reserve(USUAL_LENGTH);
    out.text = "{";
    out.form.clear();
    out.entries.clear();
    out.shares_end = false;
    for (auto rest = pmt::car(pdu); rest->is_pair(); rest = pmt::cdr(rest)) {
        // The PDUs of a batch share the end of their dictionary, which is then written once.
        const size_t at = out.entries.size();
        if (at < earlier.entries.size() && earlier.entries[at].node == rest.get()) {
            out.text.append(earlier.text, earlier.entries[at].text);
            out.form.append(earlier.form, earlier.entries[at].form);
            return out.shares_end = true;
        }
        out.entries.push_back({ rest.get(), out.text.size(), out.form.size() });
        const auto pair = pmt::car(rest), key = pair->is_pair() ? pmt::car(pair) : pmt::PMT_NIL;
        if (!key->is_symbol() || !add_symbol(key, out.text))
            return false;
        out.form.append(out.text, out.entries.back().text);
        out.text += ':';
        if (!add_value(pmt::cdr(pair), out))
            return false;
        out.text += ',';
    }
    return true;
}

bool json_encoder::add_payload(const pmt::pmt_t& pdu, written& out) const
{
    if (const auto payload = pmt::cdr(pdu); payload->is_f32vector()) {
        out.text += "\"probabilities\":";
        if (!add_value(payload, out))
            return false;
    }
    close_with('}', out.text);
    return true;
}

bool json_encoder::add_value(const pmt::pmt_t& value, written& out) const
{
    const auto scalar = [&](char type, auto number) {
        out.form += type;
        add_number(number, out.text);
        return add_ranges(number, number, out);
    };
    if (value->is_real())
        return scalar('d', pmt::to_double(value));
    if (value->is_integer())
        return scalar('l', pmt::to_long(value));
    if (value->is_uint64())
        return scalar('u', pmt::to_uint64(value));
    if (value->is_symbol()) {
        out.form += 's';
        return add_symbol(value, out.text);
    }
    if (value->is_bool()) {
        out.form += 'b';
        out.text += pmt::to_bool(value) ? "true" : "false";
        return true;
    }
    out.text += '[';
    if (value->is_f32vector()) {
        size_t length;
        const float* elements = pmt::f32vector_elements(value, length);
        for (size_t index = 0; index < length; index++) {
            add_number<double>(elements[index], out.text);
            out.text += ',';
        }
        close_with(']', out.text);
        out.form += 'f';
        const auto [least, most] = std::minmax_element(elements, elements + length);
        const bool has_nan = std::any_of(elements, elements + length, [](float each) { return std::isnan(each); });
        return length && !has_nan && add_ranges(*least, *most, out);
    }
    if (!value->is_vector() && !value->is_tuple())
        return false;
    out.form += value->is_vector() ? '[' : '(';
    for (size_t index = 0, length = pmt::length(value); index < length; index++) {
        const auto element = value->is_vector() ? pmt::vector_ref(value, index) : pmt::tuple_ref(value, index);
        if (element->is_vector() || element->is_tuple() || !add_value(element, out))
            return false;
        out.text += ',';
    }
    out.form += ']';
    close_with(']', out.text);
    return true;
}

bool json_encoder::add_ranges(double least, double most, written& out) const
{
    for (const double number : { least, most })
        out.form += char('0' + (std::upper_bound(d_bounds.begin(), d_bounds.end(), number) - d_bounds.begin()));
    return d_bounds.front() < least && most < d_bounds.back();
}

} // namespace gr::abrnet
