// Paths on a host, written host:path, and where their copies are kept here.
#pragma once

#include <QString>

#include <optional>
#include <string>

namespace layerscope {

struct HostPath {
    /// "" for this machine.
    std::string host;
    /// From the home folder there, unless it is absolute.
    QString path;

    QString text() const { return host.empty() ? path : QString::fromStdString(host) + ':' + path; }
};

/// Unset for a path of this machine. As with scp, one that exists here or has a slash before its colon is such.
std::optional<HostPath> parseHostPath(const QString& text);

QString copiesFolder();

/// `path` must be absolute.
QString copyPathOf(const HostPath& original);

/// Unset unless `path` is such a copy.
std::optional<HostPath> originalOf(const std::string& path);

/// Whether the script of a copied recording ran a moment ago; unset if its host has not said so lately.
std::optional<bool> runsOnItsHost(const std::string& copy);
void noteRunsOnItsHost(const QString& copy, bool runs);

} // namespace layerscope
