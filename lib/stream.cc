// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/abrnet/stream.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

namespace gr::abrnet {

namespace {

block_detail_sptr detail_of(const basic_block_sptr& block)
{
    const auto detail = cast_to_block_sptr(block)->detail();
    if (!detail)
        throw std::runtime_error(block->name() + " is not in a running flowgraph");
    return detail;
}

} // namespace

input_state read_input_state(const basic_block_sptr& block)
{
    const auto detail = detail_of(block);
    const auto reader = detail->input(0);
    gr::thread::scoped_lock guard(*reader->mutex());
    return { reinterpret_cast<uintptr_t>(detail.get()),
             reader->nitems_read(),
             reader->items_available(),
             reader->max_possible_items_available(),
             reader->done() };
}

std::string_view unread_input(const basic_block_sptr& block)
{
    const auto reader = detail_of(block)->input(0);
    gr::thread::scoped_lock guard(*reader->mutex());
    return { static_cast<const char*>(reader->read_pointer()), reader->items_available() * reader->get_sizeof_item() };
}

std::vector<tag_t> read_tags(const basic_block_sptr& block, uint64_t start, uint64_t end)
{
    std::vector<tag_t> tags;
    detail_of(block)->get_tags_in_range(tags, 0, start, end, block->unique_id());
    return tags;
}

void write_tags(const basic_block_sptr& block,
                const pmt::pmt_t& key,
                const std::vector<pmt::pmt_t>& values,
                uint64_t start,
                uint64_t step)
{
    const auto detail = detail_of(block);
    tag_t tag;
    tag.key = key;
    tag.srcid = block->alias_pmt();
    for (size_t index = 0; index < values.size(); index++) {
        tag.offset = start + index * step;
        tag.value = values[index];
        detail->add_item_tag(0, tag);
    }
}

} // namespace gr::abrnet
