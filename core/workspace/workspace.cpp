#include "core/workspace/workspace.h"

#include "core/jobs/python/preconditions.h"
#include "core/store/own_folders.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/queue/plans.h"
#include "core/workspace/settings/remembered.h"

namespace layerscope {

Workspace::Workspace(QStringList libraries) : Workspace(std::move(libraries), std::nullopt) {
    makePreferencesPrivate();
    m_library.keepBetweenStarts();
    m_followed.emplace(m_library, m_notices);
    m_scripts.emplace(m_library, m_pending, [this](const HostPath& recording) { open({recording.text()}, {}); });
    connect(&m_queue, &RunQueue::published, this, &Workspace::rememberInputs);
    m_reading.start([](const Background::Ticket& /*ticket*/) { ExportCache::removeAbandonedDrafts(); });
}

Workspace::Workspace(const JobOptions& options) : Workspace({}, options) {}

Workspace::Workspace(QStringList libraries, std::optional<JobOptions> options)
    : m_libraries(std::move(libraries)), m_givenOptions(std::move(options)),
      m_queue(std::bind_front(&Workspace::jobOptionsFor, this),
              m_givenOptions ? RunQueue::Untrusted::Fail : RunQueue::Untrusted::Ask) {
    connect(&m_library, &RunLibrary::loaded, this, &Workspace::busyChanged);
    connect(&m_library, &RunLibrary::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_library, &RunLibrary::navigated, this, [this] { m_notices.advise(std::nullopt); });
    connect(&m_matcher, &TraceMatcher::busyChanged, this, &Workspace::busyChanged);
    connect(&m_results, &RunResults::advised, &m_notices, &NoticeBoard::advise);
    connect(&m_results, &RunResults::failed, &m_notices, &NoticeBoard::reportErrorOf);
    connect(&m_results, &RunResults::followed, &m_notices, &NoticeBoard::handOver);
    connect(&m_queue, &RunQueue::trustNeeded, this, &Workspace::trustNeeded);
    connect(&m_queue, &RunQueue::busyChanged, this, &Workspace::busyChanged);
    const auto report = [this](const Progress& step) {
        emit progressed(QString::fromStdString(modelName(m_queue.running()->of->file)), step);
    };
    connect(&m_queue, &RunQueue::started, this, [report] { report({"Starting"}); });
    connect(&m_queue, &RunQueue::progressed, this, report);
    connect(&m_devices, &KnownDevices::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_devices, &KnownDevices::changed, this, &Workspace::devicesFound);
    connect(&m_devices, &KnownDevices::changed, this, &Workspace::busyChanged);
    connect(&m_pending, &PendingFiles::failed, &m_notices, &NoticeBoard::reportError);
    connect(&m_pending, &PendingFiles::progressed, this, &Workspace::progressed);
    connect(&m_pending, &PendingFiles::busyChanged, this, &Workspace::busyChanged);
}

Workspace::~Workspace() {
    // Whoever listened may be half destroyed.
    for (QObject* part : std::initializer_list<QObject*>{this, &m_library, &m_notices})
        part->blockSignals(true);
    stop();
    HostLink::closeAll();
}

JobOptions Workspace::jobOptions(const RunSettings& settings) const {
    if (m_givenOptions)
        return *m_givenOptions;
    JobOptions options = rememberedValues().job;
    if (settings.host.empty())
        options.devicePython = m_devices.pythonFor(settings.device);
    else
        options.host = hostNamed(settings.host).options;
    for (qsizetype place = 0; place < m_libraries.size(); ++place)
        options.libraries.insert(options.libraries.begin() + place, m_libraries[place].toStdString());
    return options;
}

JobOptions Workspace::jobOptionsFor(const Model& model, const RunSettings& settings) const {
    if (m_givenOptions)
        return *m_givenOptions;
    JobOptions options = jobOptions(settings);
    options.build = {.python = options.build.python,
                     .code = preferences::forModel(model, preferences::Code).toStdString(),
                     .architecture = preferences::forModel(model, preferences::Architecture).toStdString(),
                     .trust = m_trust.covers(model),
                     .base = preferences::forModel(model, preferences::Base).toStdString()};
    return options;
}

FilesInUse Workspace::filesInUse() const {
    FilesInUse files;
    files.add(jobOptions());
    for (const Entry& entry : m_library.entries()) {
        files.add(*entry.run);
        files.add(entry.settings);
        if (entry.run->model)
            files.add(jobOptionsFor(*entry.run->model));
    }
    return files;
}

void Workspace::findDevices() {
    m_devices.find(jobOptions());
}

void Workspace::runAsOnOpening(EntryId id) {
    const Entry& entry = *m_library.find(id);
    const Model& model = *entry.run->model;
    if (const BuildOptions build = jobOptionsFor(model).build;
        !model.runnable() || (!build.trust && needsUnpickling(model, build)))
        return;
    Order order{entry.run, entry.settings, id, Order::Reason::Opened};
    order.settings.task = taskOnOpening;
    m_queue.add(std::move(order));
}

bool Workspace::comparing() const {
    return m_queue.holds([](const Order& it) { return it.reason == Order::Reason::Comparison; });
}

bool Workspace::checkingValues() const {
    return m_queue.holds([](const Order& it) { return it.reason == Order::Reason::Values; });
}

bool Workspace::workingOnCurrent() const {
    const Entry* entry = m_library.current();
    return entry && m_queue.holds([&](const Order& it) { return it.of->file == entry->run->file; });
}

bool Workspace::makeWay(const RunSettings& settings, When when) {
    const Entry& entry = *m_library.current();
    if (when == When::Now)
        beginAction();
    else if (m_queue.holds([&](const Order& it) { return it.of->file == entry.run->file && it.settings == settings; }))
        return false;
    else
        m_notices.clear(entry.id);
    return true;
}

void Workspace::run(const RunSettings& settings, When when) {
    if (makeWay(settings, when))
        m_queue.add({m_library.current()->run, settings, m_library.current()->id});
}

void Workspace::chooseCard(const RunSettings& settings, When when) {
    const Entry* entry = m_library.current();
    if (!entry)
        return;
    when = training() ? When::Next : when;      // nothing but the user ends training
    if (!servesForecast(*entry->run, settings)) // as where this card runs other kernels
        return entry->run->forecast && !entry->run->recording.empty() ? run(settings, when) : void();
    // A search that is still going on for this forecast goes on in the new one.
    const bool isSearching = m_queue.running() && differOnlyInCard(m_queue.running()->settings, settings) &&
                             m_queue.running()->settings != settings && workingOnCurrent() && !comparing();
    if (!makeWay(settings, isSearching ? When::Now : when))
        return;
    entry = m_library.current();
    // The new forecast takes the place of the kept one, and so its label.
    const bool keepsLabel = entry->kept && !entry->isValued();
    m_queue.add({entry->run, settings, entry->id, Order::Reason::AnotherCard,
                 keepsLabel ? std::optional(entry->run->label) : std::nullopt});
}

void Workspace::forecastScript(const ForecastTask& asked) {
    const Entry& entry = *m_library.current();
    if (!entry.run->forecast)
        return run({asked}, When::Next);
    RunSettings settings = entry.settings;
    auto& task = std::get<ForecastTask>(settings.task);
    task = {task.training, asked.card, asked.contextBytes, asked.cards};
    if (settings != entry.settings)
        chooseCard(settings);
}

void Workspace::runAndCompare(const Orders& orders, When when) {
    if (!makeWay(orders.at(0).settings, when))
        return;
    m_library.compareOnly({});
    Orders inTurn = orders; // a forecast takes a second, and can be read while the others run
    std::stable_partition(inTurn.begin(), inTurn.end(), [](const Order& it) { return it.settings.onShapesAlone(); });
    interleave(inTurn);
    for (Order& order : inTurn) {
        order.reason = Order::Reason::Comparison;
        m_queue.add(std::move(order));
    }
    if (const auto check = planValueCheck(orders))
        m_queue.add(*check);
}

void Workspace::trust(const Model& model) {
    m_trust.give(model);
    m_queue.resume();
}

void Workspace::stop() {
    m_pending.stop();
    *std::exchange(m_mayRead, std::make_shared<std::atomic<bool>>(true)) = false;
    stopRunning();
}

void Workspace::stopRunning() {
    *std::exchange(m_mayStart, std::make_shared<bool>(true)) = false;
    m_queue.stop();
    m_results.forgetOrders();
}

void Workspace::beginAction() {
    stopRunning();
    m_notices.clear(m_library.current() ? m_library.current()->id : EntryId());
}

void Workspace::rememberInputs(const std::shared_ptr<const Run>& run) const {
    // Only inputs that have run are remembered, and not those of training, which may be a whole data set.
    if (const Order& order = *m_queue.running();
        run->runnable() && !order.settings.training() && order.reason != Order::Reason::AnotherCard)
        preferences::setInputsFor(run->file, inputsText(order.settings.inputs));
}

} // namespace layerscope
