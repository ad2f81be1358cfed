#include "ui/pages/layers/details_pane.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/kinds/layer_table.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QEvent>

namespace layerscope {
namespace {

QString heading(const QString& text) {
    return "<p class=heading>" + text + "</p>";
}

QString note(const QString& html) {
    return "<p class=muted>" + html + "</p>";
}

QString pair(const QString& left, const QString& right, bool mayWrap = true) {
    return "<tr><td class=muted>" + left +
           (mayWrap ? "</td><td align=right>" : "</td><td align=right style='white-space: nowrap'>") + right +
           "</td></tr>";
}

QString table(const QString& rows) {
    return "<table width='100%' cellspacing=0 cellpadding=1>" + rows + "</table>";
}

QString specText(const TensorSpec& spec) {
    return htmlText(shapeText(spec.shape, "\u00d7")) + " <span class=muted>" + htmlText(dtypeName(spec.dtype)) +
           "</span>";
}

QString valueHtml(const Cell& cell, Unit unit) {
    if (const auto* specs = std::get_if<std::vector<TensorSpec>>(&cell)) {
        constexpr std::size_t most = 8;
        QStringList lines;
        for (std::size_t i = 0; i < std::min(most, specs->size()); ++i)
            lines << specText((*specs)[i]);
        if (specs->size() > most)
            lines << DetailsPane::tr("and %1 more").arg(specs->size() - most);
        return lines.join("<br>");
    }
    return htmlText(unit == Unit::Count ? exactText(cell, unit) : displayText(cell, unit));
}

QString figuresHtml(const Run& run, const Row& row) {
    QString rows;
    for (const Column& source : columns()) {
        const Cell cell = source.cell(row);
        const bool onlyIfAny = isOneOf(source.key, "buffers host_transfers host_transfer_bytes sparsity_percent");
        if (!isOneOf(source.key, "path type depth") && !rawText(cell).empty() && !(onlyIfAny && numberIn(cell) == 0))
            rows += pair(htmlText(columnTitle(run, source)), valueHtml(cell, source.unit), source.unit != Unit::Count);
    }
    return table(rows);
}

QString neighboursHtml(const QString& title, const std::vector<Neighbour>& neighbours) {
    constexpr std::size_t most = 6;
    QStringList lines;
    for (const auto& [layer, name, shape] : std::span(neighbours).first(std::min(most, neighbours.size()))) {
        lines << (layer ? QStringLiteral("<a href='%1'>%2</a>").arg(QString::number(layer.place()), htmlText(name))
                        : htmlText(name)) +
                     " <span class=muted>" + htmlText(shapeText(shape, "\u00d7")) + "</span>";
    }
    if (neighbours.size() > most)
        lines << DetailsPane::tr("and more");
    return lines.isEmpty() ? QString() : "<p><span class=muted>" + title + "</span> " + lines.join("<br>") + "</p>";
}

QString weightsHtml(const Model& model, const std::string& path) {
    const auto index = model.tree.find(path);
    if (!index || model.tree.layers()[index].weights.empty())
        return {};
    const auto& weights = model.tree.layers()[index].weights;
    constexpr std::size_t most = 200;
    QString rows;
    for (std::size_t i = 0; i < std::min(most, weights.size()); ++i) {
        const Weight& weight = weights[i];
        rows += pair(htmlText(weight.name) + (weight.buffer ? DetailsPane::tr(" (buffer)") : QString()),
                     specText(weight.spec));
        if (!weight.sharedWith.empty()) {
            rows += "<tr><td colspan=2 class=muted><i>" +
                    DetailsPane::tr("shared; counted under %1").arg(htmlText(weight.sharedWith)) + "</i></td></tr>";
        }
    }
    return heading(DetailsPane::tr("Weights, as saved")) + table(rows) +
           (weights.size() > most ? note(DetailsPane::tr("and %1 more").arg(weights.size() - most)) : QString());
}

QString operatorsHtml(const Run& run, RowIndex layer) {
    QString rows;
    for (const Row& use : run.operators) {
        if (use.layer != layer || !use.costs)
            continue;
        QStringList figures;
        if (use.costs->flops > 0)
            figures << htmlText(countText(static_cast<double>(use.costs->flops))) + "&nbsp;FLOPs";
        else if (use.backward && use.backward->flops > 0)
            figures << htmlText(countText(static_cast<double>(use.backward->flops))) + "&nbsp;back";
        if (use.time && use.time->milliseconds > 0)
            figures << htmlText(timeText(use.time->milliseconds)).replace(' ', "&nbsp;");
        rows += "<tr><td style='white-space:nowrap'>" + htmlText(use.type) +
                (use.calls > 1 ? QStringLiteral("&nbsp;×%1").arg(*use.calls) : QString()) + "</td><td align=right>" +
                figures.join(" · ") + "</td></tr>";
        if (use.costs->flops > 0 || (use.backward && use.backward->flops > 0) || !use.costs->uncounted.empty())
            rows += "<tr><td colspan=2 class=formula>" + htmlText(use.formula) + "</td></tr>";
    }
    return rows.isEmpty() ? rows : heading(DetailsPane::tr("Its own operators")) + table(rows);
}

} // namespace

DetailsPane::DetailsPane(QWidget* parent) : QTextBrowser(parent) {
    setObjectName("details");
    setAccessibleName(tr("Details"));
    setAcceptDrops(false);
    setOpenLinks(false);
    setMinimumWidth(200);
    setFont(scaledFont(font(), 0.95));
    document()->setDocumentMargin(8);
    connect(this, &QTextBrowser::anchorClicked, this,
            [this](const QUrl& link) { emit layerChosen(RowIndex(link.path().toInt())); });
}

void DetailsPane::showRow(std::shared_ptr<const Run> run, const Row* row, Grouping grouping,
                          std::optional<Neighbours> neighbours) {
    m_neighbours = std::move(neighbours);
    m_run = std::move(run);
    m_row = row;
    m_grouping = grouping;
    render();
}

void DetailsPane::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        render();
}

void DetailsPane::render() {
    document()->setDefaultStyleSheet(
        QString("p { margin-top: 0; margin-bottom: 4px } .muted, .formula { color: %1 } "
                ".formula { font-style: italic; padding-bottom: 5px } "
                ".heading { font-weight: 600; margin-top: 10px } a { text-decoration: none }")
            .arg(mutedText(palette()).name()));
    if (!m_row) {
        setHtml(note(tr("Select a layer to see its figures, weights and operators.")));
        return;
    }
    const Row& row = *m_row;
    const bool isOperator = m_grouping >= Grouping::Operator;
    const std::string title = isOperator         ? (row.layer || row.path.empty() ? row.type : row.path)
                              : row.path.empty() ? m_run->subject()
                                                 : row.path;
    QString html = "<p><b>" + htmlText(title) + "</b></p>";
    if (isOperator)
        html += (!row.layer ? QString() : note(tr("in %1").arg(htmlText(rowName(*m_run, row, m_grouping))))) +
                note(htmlText(row.formula));
    else if (!row.type.empty())
        html += note(htmlText(row.type));
    if (const auto layer = m_run->model ? m_run->model->tree.find(row.path) : LayerIndex();
        layer && !isOperator && !m_run->model->tree.layers()[layer].settings.empty())
        html += note(htmlText(m_run->model->tree.layers()[layer].settings));
    if (m_grouping == Grouping::Layer)
        html += note(tr("Without its children."));
    if (!isOperator && row.calls == 0)
        html += note(tr("Not called in this pass. Another layer may use its weights."));
    if (m_neighbours)
        html += neighboursHtml(tr("Fed by"), m_neighbours->feeding) + neighboursHtml(tr("Feeds"), m_neighbours->fed);
    html += figuresHtml(*m_run, row);
    if (!isOperator)
        html += operatorsHtml(*m_run, row.layer) + (m_run->model ? weightsHtml(*m_run->model, row.path) : QString());
    setHtml(html);
}

} // namespace layerscope
