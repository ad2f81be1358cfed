#include "core/jobs/device_query.h"

namespace layerscope {

DeviceQuery::DeviceQuery(const JobOptions& options, QObject* parent)
    : QObject(parent),
      m_stream(std::make_unique<Launcher>(workerInvocation()),
               {Request().capability(), encode(Request{.libraries = options.libraries}), false, options.timeout},
               [this](const Message& message, std::string_view /*line*/, const Background::Ticket& /*ticket*/) {
                   if (const auto* list = std::get_if<DeviceList>(&message))
                       m_list = *list;
               }) {
    connect(&m_stream, &MessageStream::succeeded, this, [this] { emit answered(m_list); });
    connect(&m_stream, &MessageStream::failed, this,
            [this](const StreamFault& fault) { emit failed(fault.notice(" while looking for devices")); });
}

} // namespace layerscope
