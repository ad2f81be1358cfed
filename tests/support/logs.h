// Reads a log from its bytes, and puts what was read into a line that a test can compare.
#pragma once

#include "core/imports/logs/series/log.h"
#include "tests/support/files.h"

namespace layerscope::test {

constexpr qint64 mib = 1 << 20;

/// Through a file that grows by `chunk` bytes at a time.
Log parse(const QByteArray& bytes, const LogOptions& options = {}, qsizetype chunk = 1 << 20);
/// Each series as "measures/reset/x: x=bytes ...", or the message that refuses the log.
QString summary(const QByteArray& bytes, const LogOptions& options = {}, qsizetype chunk = 1 << 20);
/// What summary() gives for a series of two points.
QString series(const char* kind, double x1, qint64 bytes1, double x2, qint64 bytes2);

} // namespace layerscope::test
