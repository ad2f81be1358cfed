#include "app/cli/host_options.h"

#include "core/base/error.h"
#include "core/jobs/hosts/host_path.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/workspace/preferences/host_list.h"

#include <CLI/CLI.hpp>

namespace layerscope::cli {

void addEngineOption(CLI::App& command, Options& options) {
    const auto choose = [&options](const std::string& name) {
        options.settings.engine = valueNamed<Engine>(name).value_or(Engine::Auto);
    };
    command
        .add_option_function<std::string>(
            "--engine", choose, "Default: auto, which is LibTorch unless the device or the model needs Python")
        ->check(CLI::IsMember({"auto", "libtorch", "python"}))
        ->type_name("");
}

void addHostOptions(CLI::App& command, Options& options) {
    const std::string group = "On another machine";
    HostOptions& host = options.job.host;
    command.add_option("--host", options.settings.host, "Run there over ssh; --python is then that machine's")
        ->group(group)
        ->type_name("[USER@]NAME");
    command
        .add_option_function<std::string>(
            "--srun", [&host](const std::string& text) { host.srun = text; },
            "Run there as a Slurm job, as in --srun='-p gpu --gres=gpu:1'")
        ->group(group)
        ->type_name("OPTIONS");
    if (command.get_option_no_throw("--input"))
        command.add_flag("--shapes-only", host.shapesOnly, "Send no weights; the host makes up their values")
            ->group(group);
    if (!command.get_option_no_throw("--python"))
        command.add_option("--python", options.job.build.python, "Default: the first found that has what it needs")
            ->type_name("PATH");
}

void settleHost(const CLI::App& command, Options& options) {
    RunSettings& settings = options.settings;
    HostOptions& host = options.job.host;
    const bool runsModel = options.command == Command::Profile || options.command == Command::Train;
    if (const auto path = parseHostPath(QString::fromStdString(options.file));
        path && runsModel && settings.host.empty() && settings.engine != Engine::LibTorch)
        settings.host = path->host; // a model on a host runs there
    if (settings.host.empty()) {
        for (const char* flag : {"--srun", "--shapes-only", "--folder"}) {
            if (const CLI::Option* given = command.get_option_no_throw(flag); given && given->count() > 0)
                throw Error(std::string(flag) + " is for a run on a host. Name it with --host.");
        }
        if (options.command == Command::Record && !options.job.build.python.empty())
            throw Error("--python is for a script on a host. Here, name the Python in the command itself.");
        return;
    }
    checkHostName(settings.host);
    if (settings.engine == Engine::LibTorch)
        throw Error("A host has only the Python engine. Leave out --engine or --host.");
    settings.engine = Engine::Python;
    // What the window has been told of this host holds here too.
    const HostOptions stored = hostNamed(settings.host).options;
    const std::string named = std::exchange(options.job.build.python, {});
    host = {named.empty() ? stored.python : named, host.srun ? host.srun : stored.srun,
            host.shapesOnly || stored.shapesOnly};
}

} // namespace layerscope::cli
