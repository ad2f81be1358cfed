#include "core/workspace/queue/self_check_job.h"

#include "core/analysis/checks.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/read_model.h"
#include "core/jobs/python/engine_request.h"

#include <QCoreApplication>
#include <QSysInfo>

namespace layerscope {
namespace {

std::string samplePath(const char* name) {
    return resourcePath(name).toStdString();
}

JobOptions withWeights(JobOptions options) {
    options.host.shapesOnly = false; // the samples are nobody's secret
    return options;
}

} // namespace

SelfCheckJob::SelfCheckJob(const RunSettings& settings, JobOptions options)
    : m_options(withWeights(std::move(options))) {
    // A GPU needs a large batch, or the time would be that of launching its kernels.
    const bool isGpu = isOneOf(lowercase(split(settings.device, ':')[0]), "cuda xpu mps");
    m_result.asked = {.inputs = {{.shape = {isGpu ? 256 : 16, 3, 224, 224}}},
                      .device = settings.device,
                      .host = settings.host,
                      .engine = settings.engine};
    m_result.software = QStringLiteral("Layerscope %1 on %2, %3")
                            .arg(QCoreApplication::applicationVersion(), QSysInfo::prettyProductName(),
                                 QSysInfo::currentCpuArchitecture())
                            .toStdString();
    constexpr int tries = 3;
    m_steps = {[this] { runPlainLoop(); }, [this] { checkSample(samplePath("sample.pt"), tries); },
               [this] { checkSample(samplePath("sample.pt2"), tries); }, [this] { checkTraining(); }};
    m_clock.start();
    nextStep();
}

RunSettings SelfCheckJob::onDevice(Task task) const {
    RunSettings settings = m_result.asked;
    settings.task = std::move(task);
    return settings;
}

void SelfCheckJob::nextStep() {
    QTimer::singleShot(0, this, [this] { // outside the signals of the job that has ended
        m_job.reset();
        m_python.reset();
        m_result.seconds = static_cast<double>(m_clock.elapsed()) / 1000;
        if (m_steps.empty())
            return emit finished();
        const auto step = std::move(m_steps.front());
        m_steps.pop_front();
        step();
    });
}

void SelfCheckJob::add(Check check) {
    m_result.checks.push_back(std::move(check));
    emit checked();
}

void SelfCheckJob::runSample(const char* kind, const std::string& file, const RunSettings& settings,
                             const std::function<void(const RunPointer&)>& use) {
    const auto fail = [=, this](const Notice& why) {
        add({kind, fileName(file), Verdict::Fail, why.text});
        if (!m_result.conditions) // nothing has run there, and the rest would fail alike
            m_steps.clear();
        nextStep();
    };
    try {
        m_job = std::make_unique<RunJob>(RunSpec{std::make_shared<const Model>(readModel(file)), settings, m_options});
    } catch (const Error& error) {
        return fail(error.notice());
    }
    const auto latest = std::make_shared<RunPointer>();
    connect(m_job.get(), &RunJob::progressed, this, &SelfCheckJob::progressed);
    connect(m_job.get(), &RunJob::published, this, [latest](const RunPointer& run) { *latest = run; });
    connect(m_job.get(), &RunJob::failed, this, fail);
    connect(m_job.get(), &RunJob::succeeded, this, [=, this] {
        if (!*latest || !(*latest)->execution)
            return fail({.text = "The engine ended without a result."});
        use(*latest);
        nextStep();
    });
}

void SelfCheckJob::runPlainLoop() {
    const auto receive = [this](const Message& message, std::string_view /*line*/, const Background::Ticket& ticket) {
        if (const auto* timings = std::get_if<BatchTimings>(&message))
            ticket.post([this, plain = *timings] { m_plain = plain; });
        else if (const auto* progress = std::get_if<Progress>(&message))
            ticket.post([this, step = *progress] { emit progressed(step); });
    };
    m_python =
        std::make_unique<PythonEngine>(plainLoopSpec(samplePath("sample.pt"), m_result.asked, m_options), receive);
    connect(m_python.get(), &PythonEngine::progressed, this, &SelfCheckJob::progressed);
    connect(m_python.get(), &PythonEngine::succeeded, this, &SelfCheckJob::nextStep);
    connect(m_python.get(), &PythonEngine::failed, this, [this](const StreamFault& fault) {
        // Where a Python does reach the device, a loop that fails there is a fault.
        const NoticeCode code = fault.notice().code;
        const bool lacksPython = code == NoticeCode::NoPython || code == NoticeCode::NoSuchDevice;
        m_withoutPlain = {.verdict = lacksPython ? Verdict::Skip : Verdict::Fail,
                          .detail = "No plain PyTorch has run on this device. " + fault.notice().text};
        if (!m_result.asked.host.empty()) { // where nothing runs without one
            add({"connection", "", Verdict::Fail, fault.notice().text});
            m_steps.clear();
        }
        nextStep();
    });
}

Check SelfCheckJob::withoutPlainLoop(const char* kind, const std::string& file) const {
    return {kind, fileName(file), m_withoutPlain.verdict, m_withoutPlain.detail};
}

void SelfCheckJob::checkSample(const std::string& file, int triesLeft) {
    runSample("counts", file, onDevice(ProfileTask{.warmup = 5, .repeat = 15}), [=, this](const RunPointer& run) {
        m_result.conditions = m_result.conditions.value_or(run->execution->conditions);
        const Check timing = m_plain ? checkTiming(*run, *m_plain) : withoutPlainLoop("timing", file);
        if (m_plain && timing.verdict == Verdict::Fail && triesLeft > 1) { // other work may have disturbed either
            m_steps.insert(m_steps.begin(),
                           {[this] { runPlainLoop(); }, [=, this] { checkSample(file, triesLeft - 1); }});
            return;
        }
        m_steps.emplace_front([=, this] {
            const RunSettings onCpu{
                .task = ProfileTask{.repeat = 0}, .inputs = m_result.asked.inputs, .engine = Engine::LibTorch};
            runSample("counts", file, onCpu, [=, this](const RunPointer& expected) {
                add(checkCounts(*run, *expected));
                add(timing);
                add(m_plain ? checkPeak(*run, *m_plain) : withoutPlainLoop("peak", file));
            });
        });
    });
}

void SelfCheckJob::checkTraining() {
    const std::string file = samplePath("sample.pt2");
    const TrainSettings training{.epochs = 1, .steps = 3};
    runSample("forecast", file, onDevice(TrainTask{training}), [=, this](const RunPointer& trained) {
        m_steps.emplace_front([=, this] {
            ForecastTask task{training};
            // Its generation decides the size of cuBLAS's workspaces.
            if (const Device device = m_result.conditions.value_or(Conditions()).device; device.computeCapability > 0)
                task.card = Card{device.name, device.memoryBytes, device.computeCapability};
            runSample("forecast", file, {.task = task, .inputs = m_result.asked.inputs},
                      [this, trained](const RunPointer& forecast) { add(checkForecast(*forecast, *trained)); });
        });
    });
}

} // namespace layerscope
