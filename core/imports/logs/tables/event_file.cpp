#include "core/imports/logs/tables/event_file.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include <bit>
#include <cstring>

namespace layerscope {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

/// A record is its length, a checksum of that, an Event, and a checksum of the Event.
constexpr std::size_t lengthBytes = 8;
constexpr std::size_t checksumBytes = 4;
constexpr std::size_t recordHeadBytes = lengthBytes + checksumBytes;

template <typename Number>
Number numberAt(std::string_view bytes) {
    Number number = 0;
    std::memcpy(&number, bytes.data(), sizeof number);
    return number;
}

/// CRC-32C, with the rotation and offset that TFRecord gives it.
std::uint32_t maskedChecksum(std::string_view bytes) {
    std::uint32_t crc = ~0U;
    for (const unsigned char byte : bytes) {
        crc ^= byte;
        for (int bit = 0; bit < 8; ++bit)
            crc = (crc >> 1U) ^ (0x82f63b78U & -(crc & 1U));
    }
    return std::rotr(~crc, 15) + 0xa282ead8U;
}

/// The value of a TensorProto that is one float or double, as TensorFlow 2 and `new_style=True` write scalars.
std::optional<double> scalarIn(pbf_reader tensor) {
    enum Field : std::uint8_t { Dtype = 1, Content = 4, Floats = 5, Doubles = 6 };
    enum Type : std::uint8_t { Float = 1, Double = 2 };
    std::int32_t type = 0;
    std::string_view bytes;
    while (tensor.next()) {
        if (tensor.tag_and_type() == tag_and_type(Dtype, pbf_wire_type::varint)) {
            type = tensor.get_int32();
        } else if (tensor.tag() >= Content && tensor.tag() <= Doubles &&
                   tensor.has_wire_type(pbf_wire_type::length_delimited)) {
            const auto view = tensor.get_view();
            bytes = {view.data(), view.size()};
        } else {
            tensor.skip();
        }
    }
    if (type == Float && bytes.size() == sizeof(float))
        return numberAt<float>(bytes);
    return type == Double && bytes.size() == sizeof(double) ? std::optional(numberAt<double>(bytes)) : std::nullopt;
}

/// Of a Summary.Value. The number is unset for an image, a histogram and so on.
std::pair<std::string_view, std::optional<double>> taggedScalarIn(pbf_reader value) {
    enum Field : std::uint8_t { Tag = 1, SimpleValue = 2, Tensor = 8 };
    protozero::data_view tag;
    std::optional<double> number;
    while (value.next()) {
        if (value.tag_and_type() == tag_and_type(Tag, pbf_wire_type::length_delimited))
            tag = value.get_view();
        else if (value.tag_and_type() == tag_and_type(SimpleValue, pbf_wire_type::fixed32))
            number = value.get_float();
        else if (value.tag_and_type() == tag_and_type(Tensor, pbf_wire_type::length_delimited))
            number = scalarIn(value.get_message());
        else
            value.skip();
    }
    return {{tag.data(), tag.size()}, number};
}

} // namespace

EventFile::EventFile(const LogOptions& options) : m_chosenTag(options.column), m_table(options) {
    m_table.setDecimalMark('.');
}

void EventFile::feed(std::string_view bytes) {
    constexpr std::uint64_t largestScalarRecord = 1 << 20;
    std::string_view rest = m_unfinished.append(bytes);
    while (true) {
        const std::size_t skipped = std::min<std::uint64_t>(m_bytesToSkip, rest.size());
        rest.remove_prefix(skipped);
        m_bytesToSkip -= skipped;
        if (rest.size() < recordHeadBytes)
            break;
        const auto length = numberAt<std::uint64_t>(rest);
        if (numberAt<std::uint32_t>(rest.substr(lengthBytes)) != maskedChecksum(rest.substr(0, lengthBytes)))
            throw Error(fmt::format("It is a TensorBoard event file whose record {} fails its checksum. Copy it again.",
                                    m_recordNumber + 1));
        m_bytesToSkip = recordHeadBytes + length + checksumBytes;
        if (length <= largestScalarRecord && rest.size() < m_bytesToSkip) {
            m_bytesToSkip = 0;
            break;
        }
        ++m_recordNumber;
        if (length <= largestScalarRecord)
            readEvent(rest.substr(recordHeadBytes, length));
    }
    m_unfinished.erase(0, m_unfinished.size() - rest.size());
}

void EventFile::readEvent(std::string_view event) try {
    enum Field : std::uint8_t { SummaryValue = 1, Step = 2, Summary = 5 };
    std::int64_t step = 0;
    pbf_reader summary;
    for (pbf_reader fields(event.data(), event.size()); fields.next();) {
        if (fields.tag_and_type() == tag_and_type(Step, pbf_wire_type::varint))
            step = fields.get_int64();
        else if (fields.tag_and_type() == tag_and_type(Summary, pbf_wire_type::length_delimited))
            summary = fields.get_message();
        else
            fields.skip();
    }
    while (summary.next(SummaryValue, pbf_wire_type::length_delimited)) {
        if (const auto [tag, number] = taggedScalarIn(summary.get_message()); number)
            addScalar(tag, *number, step);
    }
} catch (const protozero::exception&) {
    throw Error(
        fmt::format("It is a TensorBoard event file whose record {} is no event. Copy it again.", m_recordNumber));
}

void EventFile::addScalar(std::string_view tag, double value, std::int64_t step) {
    constexpr std::size_t mostTags = 10'000;
    if (m_tags.size() < mostTags && !m_tags.contains(tag))
        m_tags.emplace(tag);
    const bool isEpoch = tag == "epoch" || tag.ends_with("/epoch");
    const auto column = isEpoch ? m_table.column("epoch") : m_table.memoryColumn(tag, false);
    if (!column)
        return;
    const std::string stepText = std::to_string(step);
    const std::string valueText = fmt::format("{}", value);
    m_table.addRow({{m_table.column("step").value_or(0), stepText}, {*column, valueText}}, {"", m_recordNumber}, false);
}

Log EventFile::result() const {
    const std::vector<std::string> tags(m_tags.begin(), m_tags.end());
    auto log = m_table.result("TensorBoard");
    if (log) {
        log->history.columns = tags;
        return std::move(*log);
    }
    if (tags.empty())
        throw Error("It is a TensorBoard event file with no scalars. If its folder has others, open one of those.");
    const std::string lack = m_chosenTag.empty() ? "none is named as memory" : "none is '" + m_chosenTag + "'";
    throw LogQuestion(
        fmt::format("It is a TensorBoard event file, and of its scalars {}: {}.", lack, shortList(tags, 40)),
        Remedy::ChooseColumn, tags);
}

} // namespace layerscope
