#include "core/formats/checkpoint/image_size.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/io/settings_file.h"
#include "core/model/layers/file_contents.h"

namespace layerscope {
namespace {

/// From 224, [224], [224, 160] or [3, 224, 160]; empty for anything else, or sides that no image has.
Shape sidesIn(const nlohmann::json& size) {
    if (size.is_object())
        return sidesIn(size.contains("height")
                           ? nlohmann::json::array({size["height"], size.value("width", size["height"])})
                           : size.value("shortest_edge", nlohmann::json()));
    if (size.is_number())
        return sidesIn(nlohmann::json::array({size}));
    if (!size.is_array() || size.empty() || size.size() > 3)
        return {};
    Shape sides;
    for (const nlohmann::json& side : {size[size.size() > 1 ? size.size() - 2 : 0], size.back()}) {
        if (!side.is_number_integer() || side < 8 || side > 8192)
            return {};
        sides.push_back(side);
    }
    return sides;
}

Shape sidesInPreprocessor(const nlohmann::json& settings) {
    const Shape cropped = settings.value("do_center_crop", nlohmann::json(true)) == true
                              ? sidesIn(settings.value("crop_size", nlohmann::json()))
                              : Shape();
    return cropped.empty() ? sidesIn(settings.value("size", nlohmann::json())) : cropped;
}

std::optional<ImageSize> savedImageSize(const FileContents& contents) {
    for (int index = 0; index < std::ssize(contents.values); ++index) { // the outermost first
        const FileValue& value = contents.values[index];
        if (value.role != FileValue::Role::Plain || value.name.size() > 20 ||
            !isOneOf(lowercase(value.name),
                     "imgsz img_size image_size imsize input_size crop_size train_crop_size input_resolution"))
            continue;
        std::string text = value.text; // as Python prints it
        std::ranges::replace(text, '(', '[');
        std::ranges::replace(text, ')', ']');
        const Shape sides = sidesIn(nlohmann::json::parse(text, nullptr, false));
        // A module's input_size is its number of features.
        if (!sides.empty() && (value.parent < 0 || contents.values[value.parent].role != FileValue::Role::Module))
            return ImageSize{sides, "its " + contents.pathOf(index)};
    }
    return std::nullopt;
}

} // namespace

std::optional<ImageSize> imageSizeOf(const Model& checkpoint, const std::string& folder) {
    if (!folder.empty()) {
        if (Shape sides = sidesInPreprocessor(settingsIn(folder + "/preprocessor_config.json")); !sides.empty())
            return ImageSize{std::move(sides), "its preprocessor_config.json"};
        const nlohmann::json timm = settingsIn(folder + "/config.json").value("pretrained_cfg", nlohmann::json());
        if (Shape sides = sidesIn(timm.is_object() ? timm.value("input_size", nlohmann::json()) : timm); !sides.empty())
            return ImageSize{std::move(sides), "its config.json"};
    }
    return checkpoint.contents ? savedImageSize(*checkpoint.contents) : std::nullopt;
}

} // namespace layerscope
