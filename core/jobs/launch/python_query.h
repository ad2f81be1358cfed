// Finds Python interpreters, and asks each what it has.
#pragma once

#include <QMap>
#include <QObject>
#include <QProcess>
#include <QTimer>

#include <nlohmann/json_fwd.hpp>

#include <memory>

namespace layerscope {

struct Interpreter {
    QString path;
    /// "" if it does not run.
    QString version;
    /// Versions by module name.
    QMap<QString, QString> packages;
    /// Its PyTorch is built for more than the CPU.
    bool accelerated = false;
    /// The shared library with torchvision's operators; "" if it has none.
    QString torchvisionLibrary;

    /// Whether its PyTorch has the very version of the worker's LibTorch.
    bool matchesLibTorch() const;
};

/// From a list of what probe.py prints, each with its "path". An environment that is there twice counts once.
QList<Interpreter> interpretersIn(const nlohmann::json& answers);

/// Those with PyTorch, with the ones that have most of what is wanted first. Any one module of a group will do.
/// Of equals, one that the user has chosen or activated comes first, and then the PyTorch that is nearest to ours.
QList<Interpreter> rankedByModules(QList<Interpreter> found, const QList<QStringList>& wanted);

/// Destroying it stops it.
class PythonQuery : public QObject {
    Q_OBJECT

public:
    /// In order: LAYERSCOPE_PYTHON, the active venv and conda environment, PATH, conda's other environments, and ours.
    static QStringList usualPaths();

    /// It always looks for torch, torchvision, timm and transformers, and then for `modules`.
    PythonQuery(const QStringList& paths, const QStringList& modules, QObject* parent = nullptr);
    ~PythonQuery() override;

signals:
    /// In the order of the paths, with each environment once.
    void answered(const QList<layerscope::Interpreter>& interpreters);

private:
    void concludeIfDone();

    QList<QProcess*> m_probes;
    QTimer m_timeout;
};

} // namespace layerscope
