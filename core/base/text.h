// Splitting and joining strings, and dotted paths.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layerscope {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string_view> split(std::string_view text, char separator);
/// Like split(), but a separator inside (), [] or {} does not count.
std::vector<std::string_view> splitOutsideBrackets(std::string_view text, char separator);
/// Whether `word` is one of the space-separated `words`.
bool isOneOf(std::string_view word, std::string_view words);

/// The whole of `text` as a number, in any locale.
std::optional<std::int64_t> parseInteger(std::string_view text);
std::optional<double> parseReal(std::string_view text);

/// "a.b" and "c" give "a.b.c"; an empty side is left out.
std::string childPath(std::string_view parent, std::string_view name);
/// "a.b.c" gives "a.b"; a path with no dot gives "".
std::string_view parentPath(std::string_view path);
/// Whether `path` is `ancestor` or below it.
bool isWithin(std::string_view path, std::string_view ancestor);
/// "a.b.c" gives "c".
std::string_view lastName(std::string_view path);
/// "a.b.c" gives "a".
std::string_view firstName(std::string_view path);

/// The last name, with as many before it as make it more than a number: "a.b.0" gives "b.0".
std::string_view tellingName(std::string_view path);

/// "1 epoch", "2 epochs".
std::string pluralText(std::int64_t count, std::string_view noun);

/// "a, b and 3 more".
std::string shortList(const std::vector<std::string>& items, std::size_t most);

/// Natural sort order: runs of digits are compared as numbers.
bool isNaturallyBefore(std::string_view a, std::string_view b);

} // namespace layerscope
