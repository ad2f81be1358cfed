#include "app/cli/commands.h"
#include "app/start/version.h"

#include <QCoreApplication>
#include <QLoggingCategory>

int main(int argc, char** argv) {
    // For the cards and the hosts, which the window edits.
    QCoreApplication::setOrganizationName("layerscope");
    QCoreApplication::setApplicationName("layerscope");
    QCoreApplication::setApplicationVersion(layerscope::version());
    // Qt complains of a locale that is not UTF-8, as on most servers, and then copes with it.
    QLoggingCategory::setFilterRules("default.warning=false");
    int nameOnly = 1; // or Qt would take its own options out of the user's command
    const QCoreApplication application(nameOnly, argv);
    const auto parsed = layerscope::cli::parseOptions(argc, argv);
    if (const auto* options = std::get_if<layerscope::cli::Options>(&parsed))
        return layerscope::cli::runCommand(*options);
    return *std::get_if<int>(&parsed);
}
