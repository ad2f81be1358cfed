#include "ui/pages/file/value_model.h"

#include "core/base/text.h"
#include "core/report/file_report.h"
#include "ui/style/qt_text.h"

#include <QApplication>
#include <QStyle>

#include <numeric>

namespace layerscope {

void ValueModel::setContents(std::shared_ptr<const FileContents> contents) {
    m_contents = std::move(contents);
    setFaults({});
}

void ValueModel::setFaults(const std::vector<WeightCheck::Fault>& faults) {
    beginResetModel();
    m_faults.clear();
    for (const auto& fault : faults)
        m_faults[fault.value] = "not finite: " + faultText(fault) + " \u00b7 ";
    arrange();
    endResetModel();
}

void ValueModel::arrange() {
    std::vector<int> parents;
    for (std::size_t i = 0; m_contents && i < m_contents->values.size(); ++i)
        parents.push_back(m_contents->values[i].parent > 0 ? m_contents->values[i].parent : -1);
    const int first = parents.size() > 1 ? 1 : 0;
    std::vector<int> order(parents.size() - first);
    std::iota(order.begin(), order.end(), first);
    setFilteredTree(std::move(parents), std::move(order), [this](int place) {
        const FileValue& value = m_contents->values[place];
        return (value.parent > 0 ? m_contents->pathOf(place) : value.name) + " " + value.type + " " + textOf(place);
    });
}

std::string ValueModel::textOf(int place) const {
    const auto fault = m_faults.find(place);
    return (fault == m_faults.end() ? "" : fault->second) + m_contents->values[place].text;
}

int ValueModel::columnCount(const QModelIndex& /*parent*/) const {
    return 3;
}

QVariant ValueModel::data(const QModelIndex& index, int role) const {
    const int place = placeOf(index);
    if (place < 0)
        return {};
    const FileValue& value = m_contents->values[place];
    const int column = index.column();
    if (role == Qt::DisplayRole)
        return qtText(column == 0   ? (place == 0 ? "(top level)" : value.name)
                      : column == 1 ? std::string(lastName(value.type))
                                    : textOf(place))
            .simplified();
    if (role == Qt::ToolTipRole)
        return toolTipText(qtText(column == 0 ? m_contents->pathOf(place) : column == 1 ? value.type : textOf(place)));
    if (role == Qt::DecorationRole && column == 0 && m_faults.contains(place))
        return QApplication::style()->standardIcon(QStyle::SP_MessageBoxWarning);
    return {};
}

QVariant ValueModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return section == 0 ? tr("Name") : section == 1 ? tr("Type") : tr("Value");
}

} // namespace layerscope
