// Turns the texts among a run's inputs into a file of tokens, which every engine reads.
#pragma once

#include "core/jobs/launch/launcher.h"
#include "core/jobs/python/python_search.h"
#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

bool isTextInput(const InputSpec& input);

/// A paragraph of Layerscope's own, if it is the checkpoint of a model that reads only text and has its tokenizer.
std::optional<InputSpec> sampleTextFor(const Model& model);

/// Destroying it stops it.
class TextInputs : public QObject {
    Q_OBJECT

public:
    /// `python` is "" for the first one found that has the package tokenizers.
    TextInputs(const Model& model, RunSettings settings, const std::string& python);

signals:
    /// Exactly one of these comes, from the event loop. The settings have the file in place of the texts.
    void converted(const layerscope::RunSettings& settings);
    void failed(const layerscope::Notice& notice);

private:
    void tokenize(const QString& python);

    RunSettings m_settings;
    std::string m_request;
    std::unique_ptr<PythonSearch> m_search;
    std::unique_ptr<Launcher> m_python;
};

} // namespace layerscope
