// What a Python file offers for building a model, as Python's own parser sees it. None of it is run.
#pragma once

#include "core/model/layers/model.h"

#include <QProcess>

namespace layerscope {

/// A module's class, or a function that makes one.
struct Builder {
    struct Parameter {
        QString name;
        bool hasDefault = false;
        /// For one that is a configuration object: its class, and the names of that class's settings.
        QString holder;
        QStringList settings;
    };

    QString name;
    std::vector<Parameter> parameters;
};

/// Starts `parser` on the file. Its standard output is then the outline, or its standard error says what is wrong.
void startOutline(QProcess& parser, const QString& file);

/// The likeliest first: the class that has most of the checkpoint's top layers, and else the last in the file.
std::vector<Builder> buildersIn(const QByteArray& outline, const Model& checkpoint);

struct SuggestedArguments {
    /// "num_classes=10, norm='batch'", from the settings that the checkpoint has saved under those names.
    QString text;
    /// The parameters that have neither a default nor a saved value.
    QStringList missing;
};

SuggestedArguments argumentsFor(const Builder& builder, const Model& checkpoint);

/// A failure that asks for the user's code also gives the arguments that the checkpoint has saved for its model.
Notice withSavedArguments(Notice failure, const Model& checkpoint);

} // namespace layerscope
