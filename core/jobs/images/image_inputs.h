// Turns the images among a run's inputs into files of tensors, which every engine reads.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

#include <QTemporaryDir>

namespace layerscope {

bool isImageInput(const InputSpec& input);

/// Its files last as long as it does.
class ImageInputs {
public:
    /// The settings' inputs, with a tensor in place of each image. It is scaled to the size that `signature` has for
    /// that input. For a list of images, as a detector takes, and where there is no signature, it keeps its own size. A
    /// forecast gets only the shape. Throws Error, naming the image.
    Inputs converted(const RunSettings& settings, const Signature& signature);

private:
    InputSpec convert(const InputSpec& image, const InputSpec* expected, const RunSettings& settings);

    std::optional<QTemporaryDir> m_folder;
    int m_count = 0;
};

} // namespace layerscope
