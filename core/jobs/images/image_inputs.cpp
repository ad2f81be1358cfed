#include "core/jobs/images/image_inputs.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/jobs/images/image_file.h"

#include <zip.h>

#include <filesystem>

namespace layerscope {
namespace {

/// What torch.save pickles for one contiguous float32 tensor whose values are the entry data/0, in protocol 2.
std::string pickleOf(const Shape& shape) {
    const auto fourBytes = [](std::int64_t number) {
        std::string bytes;
        for (int shift = 0; shift < 32; shift += 8)
            bytes += static_cast<char>(number >> shift);
        return bytes;
    };
    const auto integer = [&](std::int64_t number) { return "J" + fourBytes(number); };
    const auto text = [&](const std::string& word) { return "X" + fourBytes(std::ssize(word)) + word; };
    std::string sizes;
    std::string strides;
    std::int64_t stride = elementCount(shape);
    for (const std::int64_t size : shape) {
        sizes += integer(size);
        strides += integer(stride /= size);
    }
    const std::string storage = "(" + text("storage") + "ctorch\nFloatStorage\n" + text("0") + text("cpu") +
                                integer(elementCount(shape)) + "tQ";
    return "\x80\x02"
           "ctorch._utils\n_rebuild_tensor_v2\n(" +
           storage + integer(0) + "(" + sizes + "t(" + strides +
           "t\x89"
           "ccollections\nOrderedDict\n)RtR.";
}

void saveTensor(const std::string& path, const Shape& shape, const std::vector<float>& values) {
    const std::string pickle = pickleOf(shape);
    zip* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    const auto add = [archive](const char* name, const void* data, std::size_t bytes) {
        const auto index = zip_file_add(archive, name, zip_source_buffer(archive, data, bytes, 0), 0);
        return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
    };
    if (!archive || !add("image/data.pkl", pickle.data(), pickle.size()) ||
        !add("image/data/0", values.data(), values.size() * sizeof(float)) || !add("image/version", "3\n", 2) ||
        zip_close(archive) != 0) {
        zip_discard(archive);
        throw Error("Its tensor cannot be written to the folder for temporary files, which may be full.");
    }
}

/// The image as the model takes it, and the shape of its tensor. That has a batch of 1, unless it is an item of a list.
std::pair<Image, Shape> readAsExpected(const std::string& path, const InputSpec* expected) {
    const Shape shape = expected ? expected->shape : Shape();
    const bool isListed = expected && shape.size() == 3 && contains(expected->name, ".");
    const std::int64_t channels = isListed || shape.size() == 4 ? shape[shape.size() - 3] : 0;
    if (expected && ((channels != 1 && channels != 3) || isIntegral(expected->dtype.value_or(DType::Float32))))
        throw Error("The model takes " + inputText(*expected) + ", which is no image of floats with 1 or 3 channels.",
                    Remedy::EnterInput);
    if (expected && !isListed)
        return {readImage(path, {shape[2], shape[3]}), shape};
    Image image = readImage(path, {});
    Shape own = isListed ? Shape{channels, image.height, image.width} : Shape{1, 3, image.height, image.width};
    return {std::move(image), std::move(own)};
}

std::int64_t largestBatchOf(const RunSettings& settings) {
    std::int64_t largest = settings.batch.value_or(1);
    for (const int batch : settings.as<ProfileTask>() ? settings.as<ProfileTask>()->sweep : std::vector<int>())
        largest = std::max<std::int64_t>(largest, batch);
    return largest;
}

} // namespace

bool isImageInput(const InputSpec& input) {
    return input.kind == InputKind::File && isImageName(input.value);
}

InputSpec ImageInputs::convert(const InputSpec& image, const InputSpec* expected, const RunSettings& settings) {
    auto [decoded, shape] = readAsExpected(image.value, expected);
    const std::string name = expected ? expected->name : image.name;
    if (settings.as<ForecastTask>())
        return {.name = name, .shape = shape};
    if (shape.size() == 4)
        shape[0] = std::max(shape[0], largestBatchOf(settings));
    if (elementCount(shape) > std::numeric_limits<std::int32_t>::max())
        throw Error("A batch of it would take over 8 GiB. Choose a smaller batch.");
    const std::vector<float> one = planesOf(decoded, shape[shape.size() - 3]);
    std::vector<float> batch;
    while (std::ssize(batch) < elementCount(shape))
        batch.insert(batch.end(), one.begin(), one.end());
    if (!m_folder)
        m_folder.emplace();
    // It keeps the image's name, which the run then gives as the source of its data.
    const std::filesystem::path folder = m_folder->filePath(QString::number(++m_count)).toStdString();
    std::error_code ignored;
    std::filesystem::create_directory(folder, ignored);
    const std::string path = folder / fileName(image.value);
    saveTensor(path, shape, batch);
    return {.name = name, .kind = InputKind::File, .value = path};
}

Inputs ImageInputs::converted(const RunSettings& settings, const Signature& signature) {
    Inputs inputs = settings.inputs;
    for (std::size_t place = 0; place < inputs.size(); ++place) {
        if (!isImageInput(inputs[place]))
            continue;
        const auto named = std::ranges::find(signature.inputs, inputs[place].name, &InputSpec::name);
        const InputSpec* expected = named != signature.inputs.end()   ? &*named
                                    : place < signature.inputs.size() ? &signature.inputs[place]
                                                                      : nullptr;
        try {
            inputs[place] = convert(inputs[place], expected, settings);
        } catch (const Error& error) {
            throw error.withPrefix("Cannot use the image " + fileName(inputs[place].value) + ". ");
        }
    }
    return inputs;
}

} // namespace layerscope
