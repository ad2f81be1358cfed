// The command line of layerscope-cli, parsed.
#pragma once

#include "core/jobs/worker_process.h"
#include "core/logs/log.h"
#include "core/report/columns.h"

namespace layerscope::cli {

enum class Command { Devices, Inspect, Profile, Train, Log };
enum class Format { Table, Csv, Json };

struct Options {
    Command command = Command::Devices;
    std::string file;
    RunSettings settings;
    WorkerOptions worker;
    LogOptions log;
    Format format = Format::Table;
    /// "" for standard output.
    std::string output;
    /// Unset for the tree, or for the epochs of a run that has them.
    std::optional<Grouping> grouping;
    std::optional<int> depth;
};

/// The options, or the exit status where there is nothing more to do: 0 after --help, 2 after wrong usage.
std::variant<Options, int> parseOptions(int argc, const char* const* argv);

} // namespace layerscope::cli
