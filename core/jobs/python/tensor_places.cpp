#include "core/jobs/python/tensor_places.h"

#include "core/base/text.h"
#include "core/formats/checkpoint/distributed.h"
#include "core/formats/checkpoint/model_folder.h"
#include "core/formats/read_model.h"
#include "core/jobs/python/preconditions.h"

#include <filesystem>

namespace layerscope {
namespace {

TensorPlace placeOf(const FileContents& contents, const StoredTensor& tensor, bool withValues) {
    const SourceFile& file = contents.files.at(tensor.file);
    const auto found = file.storages.find(tensor.storage);
    const auto storage = found == file.storages.end() ? SourceFile::Storage() : found->second;
    TensorPlace place{.spec = tensor.spec,
                      .strides = tensor.strides,
                      .offset = tensor.offset,
                      .file = std::filesystem::absolute(file.path),
                      .storage = storage.bytes > 0 ? tensor.storage : "",
                      .start = storage.start,
                      .bytes = storage.bytes,
                      .corner = tensor.corner};
    if (storage.isArchive) {
        const StoredTensor chunk = openChunk(contents, tensor);
        place.strides = chunk.strides;
        place.offset = chunk.offset;
        place.entry = chunk.storage;
    }
    if (tensor.isSparse() || (tensor.isChunked() && withValues)) {
        place.form = tensor.form;
        for (const StoredTensor& part : tensor.parts)
            place.parts.push_back(placeOf(contents, part, withValues));
    }
    return place;
}

std::vector<TensorPlace> placesOf(const Model& checkpoint, bool withValues) {
    std::vector<TensorPlace> places;
    for (const Layer& layer : checkpoint.tree.layers()) {
        for (const Weight& weight : layer.weights) {
            places.push_back(placeOf(*checkpoint.contents, checkpoint.contents->tensors.at(weight.tensor), withValues));
            places.back().name = childPath(layer.path, weight.name);
        }
    }
    return places;
}

void visitPlaces(std::vector<TensorPlace>& places, const std::function<void(TensorPlace&)>& visit) {
    for (TensorPlace& place : places) {
        visit(place);
        visitPlaces(place.parts, visit);
    }
}

} // namespace

void addTensorPlaces(HelperRequest& request, const Model& checkpoint) {
    const bool withValues = !request.weightless;
    if (!request.blueprint)
        request.tensors = placesOf(checkpoint, withValues);
    if (!request.adapterScale)
        return;
    request.adapter = placesOf(checkpoint, withValues);
    const std::string folder = std::filesystem::path(request.config).parent_path();
    if (request.weightless || !holdsModelFile(folder))
        return;
    if (const Model base = readModel(folder);
        !base.adapter && base.quantization == Quantization::None && !base.hasGraph()) {
        checkMemory(base);
        request.tensors = placesOf(base, true);
    }
}

void forEachPlace(HelperRequest& request, const std::function<void(TensorPlace&)>& visit) {
    visitPlaces(request.tensors, visit);
    visitPlaces(request.adapter, visit);
}

} // namespace layerscope
