#include "core/workspace/queue/calibration_job.h"

#include "core/base/error.h"
#include "core/formats/read_model.h"
#include "core/store/packed_recording.h"
#include "core/workspace/preferences/card_table.h"

namespace layerscope {
namespace {

constexpr int largestSize = 256;
/// A pass that takes this long has kept the device busy.
constexpr double enoughMilliseconds = 200;

/// What is no GPU must never look like one in the list of cards.
Card cardOf(const Device& device, const std::string& name) {
    const auto known = device.kind == DeviceKind::Gpu ? cardNamed(device.name) : std::nullopt;
    Card card = known.value_or(Card{.name = device.name, .otherNames = {device.name}});
    if (!name.empty())
        card.name = name;
    if (device.kind != DeviceKind::Gpu)
        card = {card.name + " (not a GPU)"};
    card.bytes = device.memoryBytes;
    card.computeCapability = device.computeCapability;
    return card;
}

} // namespace

CalibrationJob::CalibrationJob(const RunSettings& settings, JobOptions options, std::string name)
    : m_settings{.task = ProfileTask(),
                 .inputs = {{.shape = {1, 1}}},
                 .device = settings.device,
                 .precision = DType::Float32,
                 .batch = 1,
                 .host = settings.host,
                 .engine = settings.engine},
      m_options(std::move(options)), m_name(std::move(name)) {
    timeOnDevice();
}

void CalibrationJob::start(const RunSettings& settings, const std::function<void(const RunPointer&)>& use) {
    QTimer::singleShot(0, this, [=, this] {
        try {
            const auto model = std::make_shared<const Model>(readModel(resourcePath("calibration.pt").toStdString()));
            m_job = std::make_unique<RunJob>(RunSpec{model, settings, m_options});
        } catch (const Error& error) {
            return emit failed(error.notice());
        }
        const auto latest = std::make_shared<RunPointer>(std::make_shared<const Run>());
        connect(m_job.get(), &RunJob::progressed, this, [this](Progress step) {
            const bool isFirst = m_settings.precision == DType::Float32;
            step.stage = std::string(isFirst ? "32" : "16") + " bits, size " +
                         std::to_string(m_settings.batch.value_or(1)) + ": " + step.stage;
            emit progressed(step);
        });
        connect(m_job.get(), &RunJob::published, this, [latest](const RunPointer& run) { *latest = run; });
        connect(m_job.get(), &RunJob::succeeded, this, [use, latest] { use(*latest); });
        connect(m_job.get(), &RunJob::failed, this, [this](const Notice& why) {
            if (why.code == NoticeCode::TooLarge && !m_latest[1].empty()) // the sizes that have fitted will do
                nextPrecision();
            else
                emit failed(why);
        });
    });
}

void CalibrationJob::timeOnDevice() {
    start(m_settings, [this](const RunPointer& measured) {
        const RunSettings dry{.task = CountTask(),
                              .inputs = m_settings.inputs,
                              .precision = m_settings.precision,
                              .batch = m_settings.batch};
        start(dry, [this, measured](const RunPointer& onShapes) { addCases(measured, *onShapes); });
    });
}

void CalibrationJob::addCases(const RunPointer& measured, const Run& dry) {
    const auto operatorLog = unpackRecording(dry.recording).operatorLog;
    if (!operatorLog || !measured->execution || !measured->latency())
        return emit failed({.text = "The engine ended without a result.", .remedy = Remedy::ShowDiagnostics});
    m_device = measured->execution->conditions.device;
    m_latest[0] = std::exchange(m_latest[1], timedCases(*measured, *operatorLog));
    const int size = m_settings.batch.value_or(1);
    if (size >= largestSize || measured->latency()->milliseconds > enoughMilliseconds)
        return nextPrecision();
    m_settings.batch = size * (size == 1 && m_device->kind == DeviceKind::Gpu ? 16 : 4);
    timeOnDevice();
}

void CalibrationJob::nextPrecision() {
    for (const auto& cases : std::exchange(m_latest, {}))
        m_cases.insert(m_cases.end(), cases.begin(), cases.end());
    if (m_settings.precision != DType::Float32)
        return finish();
    m_settings.precision = m_device.value().kind == DeviceKind::Gpu ? DType::Float16 : DType::BFloat16;
    m_settings.batch = std::max(1, m_settings.batch.value_or(1) / 4);
    timeOnDevice();
}

void CalibrationJob::finish() {
    try {
        const Card card = calibrated(cardOf(m_device.value(), m_name), generalTuning(), m_cases);
        keepCard(card);
        emit succeeded(card);
    } catch (const Error& error) {
        emit failed(error.notice());
    }
}

std::string calibrationText(const Card& card) {
    return "The card '" + card.name + "' is saved, with constants for " + std::to_string(card.tuning.measured.size()) +
           " kinds of kernel. Forecasts for it use them from now on. Backward passes were not timed, and follow the "
           "forward ones.";
}

} // namespace layerscope
