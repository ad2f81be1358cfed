#include "core/imports/logs/series/loss_watch.h"

#include "core/base/text.h"
#include "core/imports/logs/values/memory_column.h"
#include "core/imports/logs/values/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace layerscope {
namespace {

/// Whether "nan", or an "inf" that is no "info", starts here, in any case. With no branches, so that it is vectorised.
unsigned char startsWord(const char* at) {
    const auto is = [at](int offset, char letter) { return static_cast<unsigned char>((at[offset] | ' ') == letter); };
    return (is(0, 'n') & is(1, 'a') & is(2, 'n')) | (is(0, 'i') & is(1, 'n') & is(2, 'f') & (is(3, 'o') ^ 1U));
}

bool mayHaveWord(std::string_view text) {
    constexpr std::size_t block = 64;
    for (; text.size() >= block + 3; text.remove_prefix(block)) {
        unsigned char found = 0;
        for (std::size_t i = 0; i < block; ++i)
            found |= startsWord(text.data() + i);
        if (found != 0)
            return true;
    }
    const std::string rest = std::string(text) + "   ";
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (startsWord(rest.data() + i) != 0)
            return true;
    }
    return false;
}

/// Whether the words before "loss" make it the training's own. Another, such as val_loss, may be NaN for "none".
bool isTrainingLoss(std::string_view before) {
    const std::string words = lowercase(before.substr(before.size() - std::min<std::size_t>(before.size(), 20)));
    const bool isJoined =
        !words.empty() && (contains("_/-.", words.substr(words.size() - 1)) || isLetter(words.back()));
    const std::string_view head = std::string_view(words).substr(0, words.empty() ? 0 : words.size() - 1);
    const std::string_view word = head.substr(head.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
    return isJoined ? isOneOf(word, "train training total mean avg running")
                    : !isOneOf(word, "val valid validation eval test best");
}

} // namespace

void LossWatch::expect(std::string_view piece) {
    m_pieceHasWord = mayHaveWord(piece);
    m_isFirstLine = true;
}

bool LossWatch::isAlert() {
    return std::exchange(m_isFirstLine, false) || m_pieceHasWord || m_count > 0;
}

bool LossWatch::add(std::string_view value, const Line& line) {
    const auto number = takeNumber(value);
    if (!number || (!std::isfinite(*number) && !value.empty() && isLetter(value[0]))) // a word such as "info"
        return false;
    if (std::isfinite(*number)) {
        m_hasRecovered |= std::exchange(m_count, 0) > 0;
        return false;
    }
    if (++m_count > 1)
        return false;
    m_isNan = std::isnan(*number);
    m_line = line.number;
    return true;
}

void LossWatch::readLine(const Line& line) {
    for (auto rest = isAlert() ? textAfter(line.text, "oss") : std::nullopt; rest; rest = textAfter(*rest, "oss")) {
        const std::size_t end = line.text.size() - rest->size();
        const std::size_t value = rest->find_first_not_of("\"':= ");
        if (end < 4 || (line.text[end - 4] | ' ') != 'l' || value == 0 || value == std::string_view::npos ||
            !isTrainingLoss(line.text.substr(0, end - 4)) || !add(rest->substr(value), line))
            continue;
        // A line of JSON may hold many rows, so only the text nearby is of this one.
        constexpr std::size_t reach = 1000;
        const std::string_view before = line.text.substr(end - std::min(end, reach), std::min(end, reach));
        const std::size_t start = end - before.size() + (before.rfind('{') + 1);
        const std::string_view row = line.text.substr(start, 2 * reach);
        std::vector<LabelledFigure> figures;
        findLabelledFigures(row.substr(0, row.find('}')), figures);
        m_position = positionIn(figures).numbers();
    }
}

void LossWatch::useColumns(const std::vector<std::string>& names) {
    m_lossColumn = m_epochColumn = m_stepColumn = std::nullopt;
    for (std::size_t i = names.size(); i-- > 0;) {
        const std::string name = lowercase(names[i]);
        const ColumnRole role = columnMeaning(name).role;
        if (role == ColumnRole::Epoch)
            m_epochColumn = i;
        else if (role == ColumnRole::Step)
            m_stepColumn = i;
        else if (name.ends_with("loss") && isTrainingLoss(std::string_view(name).substr(0, name.size() - 4)))
            m_lossColumn = i;
    }
}

void LossWatch::readRow(const std::vector<std::string_view>& cells, const Line& line) {
    const auto cell = [&](std::optional<std::size_t> column) {
        return column && *column < cells.size() ? cells[*column] : std::string_view();
    };
    if (isAlert() && add(cell(m_lossColumn), line))
        m_position = PositionText{cell(m_epochColumn), cell(m_stepColumn)}.numbers();
}

std::optional<Notice> LossWatch::notice() const {
    // A table may write NaN for "none", as on a closing row. And a loss that has come back before may do so again.
    const std::int64_t fewest = m_hasRecovered ? 3 : m_lossColumn ? 2 : 1;
    if (m_count < fewest)
        return std::nullopt;
    const std::string place = m_position.step    ? fmt::format("at step {}, ", *m_position.step)
                              : m_position.epoch ? fmt::format("in epoch {}, ", *m_position.epoch)
                                                 : "";
    return Notice{NoticeCode::LossNotFinite,
                  fmt::format("The loss became {} {}on line {}.", m_isNan ? "NaN" : "infinite", place, m_line)};
}

} // namespace layerscope
