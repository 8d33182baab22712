// SPDX-License-Identifier: GPL-3.0-or-later

#pragma once

#include <gnuradio/block.h>

#include <string_view>
#include <vector>

namespace gr::abrnet {

//! The buffer of a block's first input, at one instant.
struct input_state {
    uintptr_t run;     //!< changes when the flowgraph is started again, but not when it is unlocked
    uint64_t position; //!< samples consumed since either
    int available;
    int capacity;
    bool done; //!< no more will come
};

input_state read_input_state(const basic_block_sptr& block);

//! The bytes that wait on a block's first input. They stay valid until the block consumes them.
std::string_view unread_input(const basic_block_sptr& block);

//! The tags on samples [start, end) of a block's first input, in order.
std::vector<tag_t> read_tags(const basic_block_sptr& block, uint64_t start, uint64_t end);

//! Tag a block's first output with `values`, one every `step` samples from `start`.
void write_tags(const basic_block_sptr& block,
                const pmt::pmt_t& key,
                const std::vector<pmt::pmt_t>& values,
                uint64_t start,
                uint64_t step);

} // namespace gr::abrnet
