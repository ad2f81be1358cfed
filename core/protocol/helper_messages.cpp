#include "core/protocol/helper_messages.h"

#include "core/protocol/value_fields.h"

namespace layerscope {

template <>
constexpr bool writtenInFull<TensorPlace> = true;
template <>
constexpr bool writtenInFull<HelperInput> = true;
template <>
constexpr bool writtenInFull<HelperRequest> = true;

void describe(auto& fields, TensorPlace& place) {
    fields("name", place.name);
    fields("dtype", place.spec.dtype);
    fields("shape", place.spec.shape);
    fields("strides", place.strides);
    fields("offset", place.offset);
    fields("file", place.file);
    fields("storage", place.storage);
    fields("start", place.start);
    fields("bytes", place.bytes);
    fields("entry", place.entry);
    fields("form", place.form);
    fields("parts", place.parts);
    fields("corner", place.corner);
}

void describe(auto& fields, HelperInput& input) {
    fields("name", input.spec.name);
    fields("kind", input.spec.kind);
    fields("shape", input.spec.shape);
    fields("dtype", input.spec.dtype);
    fields("value", input.spec.value);
}

void describe(auto& fields, HelperRequest& request) {
    fields("file", request.file);
    fields("name", request.name);
    fields("part", request.part);
    fields("config", request.config);
    fields("unpickle", request.unpickle);
    fields("code", request.code);
    fields("arguments", request.arguments);
    fields("architecture", request.architecture);
    fields("inputs", request.inputs);
    fields("guesses", request.guesses);
    fields("image_size", request.imageSize);
    fields("image_size_source", request.imageSizeSource);
    fields("training", request.training);
    fields("forecast", request.forecast);
    fields("may_run_live", request.mayRunLive);
    fields("adapter_scale", request.adapterScale);
    fields("any_batch", request.anyBatch);
    fields("weightless", request.weightless);
    fields("blueprint", request.blueprint);
    fields("tokens", request.tokens);
    fields("any_length", request.anyLength);
    fields("precision", request.precision);
    fields("quantized", request.quantized);
    fields("eager_attention", request.eagerAttention);
    fields("text_only", request.textOnly);
    fields("only_batch", request.onlyBatch);
    fields("available_bytes", request.availableBytes);
    fields("sources", request.sources);
    fields("environment", request.environment);
    fields("weights_fit_in_memory", request.weightsFitInMemory);
    fields("graph", request.graph);
    fields("index", request.index);
    fields("tensors", request.tensors);
    fields("adapter", request.adapter);
}

std::string encode(const HelperRequest& request) {
    return jsonText(toJson(request)) + '\n';
}

} // namespace layerscope
