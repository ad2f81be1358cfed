// How large a file's index may be. docs/files.md states these limits; each is far above any real model's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace layerscope::limits {

constexpr std::int64_t archiveEntries = 1'000'000;
constexpr std::int64_t indexBytes = std::int64_t{1} << 30;
/// The limit on the inflated size of all compressed index entries of one archive together.
constexpr std::int64_t inflatedIndexBytes = std::int64_t{256} << 20;
constexpr std::int64_t safetensorsHeaderBytes = 100'000'000;
constexpr std::size_t pickledValues = 4'000'000;
constexpr std::size_t pickleOpcodes = 25'000'000;
/// A memory snapshot may have this many times as many values and opcodes.
constexpr std::size_t snapshotFactor = 10;
constexpr int nesting = 1000;

} // namespace layerscope::limits
