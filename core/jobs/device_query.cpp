#include "core/jobs/device_query.h"

#include "core/jobs/python/engine_request.h"
#include "core/model/devices/cuda_support.h"

namespace layerscope {

DeviceQuery::DeviceQuery(const JobOptions& options)
    : m_worker(std::make_unique<MessageStream>(std::make_unique<LocalLauncher>(workerInvocation()),
                                               MessageStream::Opening{Request().capability(),
                                                                      encode(Request{.libraries = options.libraries}),
                                                                      false, options.timeout},
                                               [this](const Message& message, const auto&...) { receive(message); })) {
    connect(m_worker.get(), &MessageStream::succeeded, this, [this] { emit answered(m_answer); });
    connect(m_worker.get(), &MessageStream::failed, this,
            [this](const StreamFault& fault) { emit failed(fault.notice(" while looking for devices")); });
}

DeviceQuery::DeviceQuery(std::string host, JobOptions options)
    : m_host(std::move(host)), m_options(std::move(options)) {
    ask({});
}

void DeviceQuery::receive(const Message& message) {
    if (const auto* list = std::get_if<DeviceList>(&message))
        m_answer = *list;
}

void DeviceQuery::ask(const QString& python) {
    JobOptions options = m_options;
    if (!python.isEmpty())
        (m_host.empty() ? options.devicePython : options.host.python) = python.toStdString();
    PythonEngine* engine =
        m_engines
            .emplace_back(std::make_unique<PythonEngine>(
                devicesSpec(m_host, options), [this](const Message& message, const auto&...) { receive(message); }))
            .get();
    connect(engine, &PythonEngine::progressed, this, &DeviceQuery::progressed);
    connect(engine, &PythonEngine::succeeded, this, [this, engine] {
        markCardsWithoutKernels(m_answer);
        for (Device& device : m_answer.devices) {
            device.host = m_host;
            device.python = engine->python().path.toStdString();
        }
        mergeDevices(m_list, m_answer);
        askNext();
    });
    connect(engine, &PythonEngine::failed, this, [this](const StreamFault& fault) {
        m_failure = m_failure.value_or(fault.notice(" while looking for devices"));
        askNext();
    });
}

void DeviceQuery::askNext() {
    constexpr qsizetype mostOthers = 5;
    if (m_engines.size() == 1 && !m_options.host.srun) {
        for (const Interpreter& python : m_engines[0]->pythons().mid(1, mostOthers))
            m_unasked << python.path;
    }
    // On a host, one Python serves all runs. So the first that finds a card is enough.
    if (!m_unasked.isEmpty() && (m_host.empty() || !m_list.accelerator()))
        ask(m_unasked.takeFirst());
    else if (m_list.devices.empty())
        emit failed(m_failure.value_or(Notice()));
    else
        emit answered(m_list);
}

JobOptions forPythonsHere(JobOptions options) {
    std::erase_if(options.libraries, [](const std::string& library) { return !library.ends_with(".py"); });
    return options;
}

void mergeDevices(DeviceList& list, const DeviceList& more) {
    if (list.devices.empty()) {
        list = more;
        return;
    }
    for (const Device& device : more.devices) {
        if (device.kind == DeviceKind::Gpu && (device.host.empty() || device.available()))
            std::erase_if(list.devices,
                          [](const Device& it) { return !it.available() && it.memoryBytes == 0 && it.host.empty(); });
        const auto same = std::find_if(list.devices.begin(), list.devices.end(),
                                       [&](const Device& it) { return it.id == device.id && it.host == device.host; });
        if (same == list.devices.end())
            list.devices.push_back(device);
        else if (!same->available() && device.available())
            *same = device;
    }
}

} // namespace layerscope
