#include "core/jobs/hosts/ssh_command.h"

#include "core/base/error.h"
#include "core/base/terminal_text.h"

#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>
#include <QTextStream>

#include <array>

namespace layerscope {
namespace {

QString promptProgram;

struct Complaint {
    /// A regular expression for what ssh prints.
    const char* words;
    /// With %1 for the host.
    const char* cause;
    NoticeCode code = NoticeCode::LinkFailed;
};

// ssh has one exit status for all of them. The first that matches wins.
constexpr auto complaints = std::to_array<Complaint>({
    {"REMOTE HOST IDENTIFICATION HAS CHANGED",
     "The host key of %1 has changed, so ssh does not trust it. Ask its administrator why. If the change is right, "
     "remove the old key with ssh-keygen -R."},
    {"Host key verification failed",
     "The host key of %1 is unknown, and was not accepted. Check its fingerprint and accept it, as by running 'ssh %1' "
     "in a terminal once."},
    {"Permission denied|Too many authentication failures",
     "%1 refused the login. Check the user name, and that your key is loaded (ssh-add -l) and known there.",
     NoticeCode::LoginRefused},
    {"Connection refused", "%1 refused the connection. Check its port, and that its ssh server runs."},
    {"Could not resolve hostname", "%1 is unreachable: no such name is known. Check its spelling, ~/.ssh/config and "
                                   "your VPN."},
    {"timed out|No route to host|Network is unreachable",
     "%1 is unreachable. Check that it is on, and your network or VPN."},
    {"Connection (closed|reset)|kex_exchange_identification",
     "%1 closed the connection before the login. Check its port and any jump host, and try again later."},
});

void addHostsIn(const QString& path, int depth, QStringList& names) {
    static const QRegularExpression entry(R"(^\s*(host|include)(?:\s*=\s*|\s+)([^#]*))",
                                          QRegularExpression::CaseInsensitiveOption);
    static const QRegularExpression pattern("[*?!]");
    QFile file(path);
    if (depth > 8 || !file.open(QIODevice::ReadOnly))
        return;
    for (QTextStream lines(&file); !lines.atEnd();) {
        const auto found = entry.match(lines.readLine());
        for (const QString& word : QProcess::splitCommand(found.captured(2))) {
            if (found.captured(1).toLower() == "host") {
                names << (word.contains(pattern) ? QStringList() : QStringList(word));
                continue;
            }
            const QFileInfo included(QDir(QDir::homePath() + "/.ssh"),
                                     word.startsWith("~/") ? QDir::homePath() + word.mid(1) : word);
            for (const QFileInfo& each : included.dir().entryInfoList({included.fileName()}, QDir::Files))
                addHostsIn(each.filePath(), depth + 1, names);
        }
    }
}

QString lastLineOf(const QString& text) {
    return QString::fromStdString(withoutEscapes(text.toStdString())).trimmed().section('\n', -1).trimmed().right(300);
}

} // namespace

QString shellWord(const QString& word) {
    static const QRegularExpression plain(R"(\A[\w@%+:,./][\w@%+:,./-]*\z)");
    return plain.match(word).hasMatch() ? word : '\'' + QString(word).replace('\'', R"('\'')") + '\'';
}

void checkHostName(const std::string& name) {
    // ssh may put it into a ProxyCommand, which a shell reads.
    static const QRegularExpression destination(R"(\A\w[\w.@%+:-]*\z)");
    if (!destination.match(QString::fromStdString(name)).hasMatch())
        throw Error("'" + name +
                    "' is not the name of a host. Give NAME or USER@NAME; a port, a key or a jump host "
                    "goes in ~/.ssh/config.");
}

QStringList configuredHosts() {
    QStringList names;
    addHostsIn(QDir::homePath() + "/.ssh/config", 0, names);
    names.removeDuplicates();
    return names;
}

void setPromptProgram(const QString& program) {
    promptProgram = program;
}

void prepareSsh(QProcess& process, const std::string& host, bool mayPrompt) {
    const QString named = qEnvironmentVariable("LAYERSCOPE_SSH").trimmed();
    // As git runs GIT_SSH_COMMAND. A signal to our group is for us, who still need the link to pass it on.
    QStringList arguments{
        "-c", "trap '' INT QUIT USR1 USR2 ALRM XCPU; " + (named.isEmpty() ? "exec ssh" : named) + R"( "$@")", "ssh"};
    // No terminal, and not the agent, the ports or the commands that the user has set up for a login of their own.
    arguments << QStringList{
        "-T", "-x", "-a", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oPermitLocalCommand=no"};
    // It may join a connection that the user shares. As the master it would take their logins with it when it ends.
    arguments << "-oControlMaster=no";
    if (!mayPrompt)
        arguments << "-oBatchMode=yes";
    process.setProgram("/bin/sh");
    process.setArguments(arguments << QString::fromStdString(host) << "sh");

    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    if (!promptProgram.isEmpty()) {
        if (const QFileInfo own(environment.value("SSH_ASKPASS")); !own.isFile() || !own.isExecutable())
            environment.insert("SSH_ASKPASS", promptProgram);
        environment.insert("SSH_ASKPASS_REQUIRE", "force");
        environment.insert(promptVariable, QString::fromStdString(host));
    }
    process.setProcessEnvironment(environment);
}

Notice loginFailure(const std::string& host, int status, const QString& errors, const QString& output) {
    constexpr int sshFailed = 255;
    constexpr int notFound = 127;
    const auto notice = [&](const QString& cause, const QString& printed, NoticeCode code = NoticeCode::LinkFailed) {
        const QString text = cause.arg(QString::fromStdString(host)) + (printed.isEmpty() ? "" : " (" + printed + ")");
        return Notice{code, text.toStdString()};
    };
    if (output.contains("layerscope-no-python"))
        return {NoticeCode::NoPython,
                host + " has no Python 3.9 or later in the usual places. Name the path of one there.",
                Remedy::ChoosePython};
    for (const Complaint& complaint : complaints) {
        if (status == sshFailed && errors.contains(QRegularExpression(complaint.words)))
            return notice(complaint.cause, lastLineOf(errors), complaint.code);
    }
    if (status == notFound && errors.startsWith("ssh:"))
        return notice("ssh cannot be started to reach %1. Install openssh-client, or check LAYERSCOPE_SSH.",
                      lastLineOf(errors));
    if (status == sshFailed)
        return notice("ssh could not log in to %1. Try 'ssh %1' in a terminal.", lastLineOf(errors));
    return notice(
        "The login to %1 worked, but its shell did not run Layerscope's command. A banner does no harm, but a "
        "start-up file must not exit, wait for input or start another shell when there is no terminal. "
        "Check that 'ssh %1 sh -c true' ends by itself.",
        lastLineOf(output + '\n' + errors));
}

} // namespace layerscope
