// The command line of layerscope-cli, parsed.
#pragma once

#include "core/jobs/worker_process.h"
#include "core/report/columns.h"

namespace layerscope::cli {

enum class Command { Devices, Inspect, Profile };
enum class Format { Table, Csv, Json };

struct Options {
    Command command = Command::Devices;
    std::string file;
    ProfileSettings settings;
    WorkerOptions worker;
    Format format = Format::Table;
    /// "" for standard output.
    std::string output;
    Grouping grouping = Grouping::Tree;
    std::optional<int> depth;
};

/// The options, or the exit status where there is nothing more to do: 0 after --help, 2 after wrong usage.
std::variant<Options, int> parseOptions(int argc, const char* const* argv);

} // namespace layerscope::cli
