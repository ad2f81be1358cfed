// The hosts that the user has added. No secret is among what is stored.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/model/devices/device.h"

namespace layerscope {

struct Host {
    /// As ssh knows it.
    std::string name;
    HostOptions options;
    /// As they were when it was last asked, so that starting the window logs in nowhere.
    std::vector<Device> devices;
};

/// In order of name.
std::vector<Host> addedHosts();

/// One that has not been added has the default options.
Host hostNamed(const std::string& name);

/// In place of the one with its name.
void keepHost(const Host& host);
void forgetHost(const std::string& name);

} // namespace layerscope
