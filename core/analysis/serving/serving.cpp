#include "core/analysis/serving/serving.h"

#include "core/analysis/serving/decoder.h"
#include "core/analysis/timing/schedule.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/layers/weight_storage.h"
#include "core/model/tensors/counting.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

// vLLM sets aside what its largest step takes. These follow its reports on an H100; docs/language-models.md has them.
constexpr double samplerBytesPerScore = 15.2;
constexpr std::int64_t outsideBytes = std::int64_t{256} << 20;
constexpr std::int64_t outsideBytesWithNccl = std::int64_t{2150} << 20;
// Products of a few rows reach a median of 69% to 93% of the bandwidth on six measured cards. The fitted constants are
// not used for them, since those allow for a cache that a whole model's weights never stay in.
constexpr double decodeShareOfBandwidth = 0.8;
constexpr double decodeShareOfPeak = 0.7;
constexpr double kernelGapMilliseconds = 0.002;
constexpr Interval decodeMargin{0.85, 1.5};
/// Its cache is handed out in pages of so many tokens.
constexpr std::int64_t pageTokens = 16;

std::int64_t roundedUpTo(std::int64_t multiple, std::int64_t size) {
    return (size + multiple - 1) / multiple * multiple;
}

struct LargestStep {
    double tokens = 8192;
    double sequences = 1024;
};

/// vLLM's defaults for its server, which go by the card's memory and name.
LargestStep largestStepOn(const std::optional<Card>& card) {
    constexpr std::int64_t largeCardBytes = std::int64_t{70} << 30;
    const bool isSmall = card && (card->bytes < largeCardBytes || contains(lowercase(card->name), "a100"));
    return isSmall ? LargestStep{2048, 256} : LargestStep();
}

class Server {
public:
    Server(const Model& model, const OperatorLog& operatorLog, const RunSettings& settings)
        : m_decoder(decoderOf(model, operatorLog)), m_settings(settings.serving().value()),
          m_type(operatorLog.conditions.precision), m_batch(settings.batch.value_or(1)),
          m_tf32(settings.tf32 ? Tf32::Always : Tf32::Convolutions) {
        if (m_settings.gpus < 1 || m_decoder.queryHeads % m_settings.gpus != 0)
            throw Error(fmt::format("Its {} heads of attention cannot be shared evenly among {} GPUs.",
                                    m_decoder.queryHeads, m_settings.gpus));
        addWeights(withStoredWeights(model, settings), operatorLog.conditions, settings.quantization);
        for (const Shape& table : model.build.value_or(BuildRecord()).rotaryTables) // each GPU has them whole
            m_rotaryBytes = checkedSum(m_rotaryBytes, checkedProduct(elementCount(table), elementBytes(m_type)));
        m_prompt = workloadOf(operatorLog);
        // A server scores only the last token.
        std::erase_if(m_prompt, [&](const Launch& it) { return it.operation >= m_decoder.products.back().operation; });
        for (Launch& launch : m_prompt) {
            const auto routed = m_decoder.routedShares.find(launch.operation);
            const double share = routed == m_decoder.routedShares.end() ? 1 : routed->second;
            const auto product = std::ranges::find(m_decoder.products, launch.operation, &WeightProduct::operation);
            // A long prompt reads every expert, however few each of its tokens needs.
            const double weights =
                product == m_decoder.products.end() ? 0 : static_cast<double>(product->elements * elementBytes(m_type));
            for (Kernel& kernel : launch.kernels) {
                kernel.flops *= share / m_settings.gpus;
                kernel.bytes = (share * kernel.bytes + (1 - share) * std::min(weights, kernel.bytes)) / m_settings.gpus;
            }
        }
    }

    /// Without a card, as on a large one.
    Serving sizes(const std::optional<Card>& card) const {
        return {.weightBytes = m_weightBytes,
                .workingBytes = workingBytes(largestStepOn(card)),
                .bytesPerToken = attentionBytes(1) + indexerBytesPerToken(),
                .contextTokens = m_decoder.tokens,
                .bytesPerSequence = sequenceBytes(m_decoder.tokens),
                .rotaryBytes = m_rotaryBytes,
                .stateBytes = stateBytes(),
                .indexerBytes = indexerBytesPerToken(),
                .hasUnevenGroups = hasUnevenGroups()};
    }

    std::int64_t budgetOn(const Card& card, std::int64_t contextBytes) const {
        return std::min<std::int64_t>(card.bytes - contextBytes,
                                      std::llround(m_settings.memoryFraction * static_cast<double>(card.bytes)));
    }

    Serving on(const Card& card, std::int64_t contextBytes, std::int64_t longest) const {
        Serving serving = sizes(card);
        serving.cacheBytes = std::max<std::int64_t>(0, budgetOn(card, contextBytes) - m_weightBytes - m_rotaryBytes -
                                                           serving.workingBytes);
        if (serving.bytesPerToken > 0)
            serving.cacheTokens = serving.cacheBytes / serving.bytesPerToken / pageTokens * pageTokens;
        serving.sequences = serving.cacheBytes / serving.bytesPerSequence;
        std::set<std::int64_t> lengths{m_decoder.tokens};
        for (std::int64_t tokens = 512; tokens <= (longest > 0 ? longest : 8 * m_decoder.tokens) && tokens <= 1 << 24;
             tokens *= 2)
            lengths.insert(tokens);
        for (const std::int64_t tokens : lengths)
            serving.byContext.push_back({tokens, serving.cacheBytes / sequenceBytes(tokens)});
        if (!card.hasSpeed() || serving.sequences < m_batch)
            return serving;
        serving.prefill = scheduleOf(m_prompt, card, m_tf32).whole.duration();
        serving.decode = decode(card, m_batch);
        serving.fullDecode = decode(card, serving.sequences);
        return serving;
    }

    std::int64_t neededBytes(const std::optional<Card>& card) const {
        return checkedSum(m_weightBytes + m_rotaryBytes, workingBytes(largestStepOn(card)),
                          checkedProduct(m_batch, sequenceBytes(m_decoder.tokens)));
    }
    std::int64_t batch() const { return m_batch; }

private:
    /// Matrices are cut into equal parts, and vectors are on every GPU.
    void addWeights(const Model& model, const Conditions& conditions, Quantization quantization) {
        for (const Layer& layer : model.tree.layers()) {
            const double padding = quantization == Quantization::Mxfp4 ? paddingOfExperts(layer) : 1;
            for (const Weight& weight : layer.weights) {
                std::int64_t bytes = heldBytes(weight, conditions.converted ? std::optional(m_type) : std::nullopt);
                if (weight.packed && weight.spec.shape.size() == 3)
                    bytes = std::llround(padding * static_cast<double>(bytes));
                const bool isMatrix = weight.spec.shape.size() >= 2 && !weight.buffer;
                if (isMatrix && weight.spec.elements() > 0)
                    m_bytesPerElement[layer.path] =
                        static_cast<double>(bytes) / static_cast<double>(weight.spec.elements());
                m_weightBytes += !weight.sharedWith.empty() ? 0 : isMatrix ? bytes / m_settings.gpus : bytes;
            }
        }
    }

    /// vLLM puts the layers with a window, and those without, into groups of one size.
    bool hasUnevenGroups() const {
        const auto windowed = std::ranges::count_if(m_decoder.cached, [](const auto& it) { return it.window > 0; });
        const auto full = std::ssize(m_decoder.cached) - windowed;
        return std::min(windowed, full) > 0 && std::max(windowed, full) % std::min(windowed, full) != 0;
    }

    /// How many times larger vLLM makes experts in mxfp4, for the tiles of its Marlin kernel.
    double paddingOfExperts(const Layer& layer) const {
        constexpr std::int64_t hiddenTile = 256;
        constexpr std::int64_t innerTile = 128;
        const auto down = std::ranges::find(layer.weights, "down_proj", &Weight::name);
        if (down == layer.weights.end() || down->spec.shape.size() != 3 || m_decoder.hiddenSize == 0)
            return 1;
        const std::int64_t inner = down->spec.shape[1] * down->spec.shape[2] / m_decoder.hiddenSize / m_settings.gpus;
        const auto growth = [](std::int64_t size, std::int64_t tile) {
            return size > 0 ? static_cast<double>(roundedUpTo(tile, size)) / static_cast<double>(size) : 1;
        };
        return growth(m_decoder.hiddenSize, hiddenTile) * growth(inner, innerTile);
    }

    std::int64_t workingBytes(const LargestStep& step) const {
        double widest = 0;
        for (const WeightProduct& product : m_decoder.products)
            widest = product.outputs < static_cast<double>(m_decoder.vocabulary) ? std::max(widest, product.outputs)
                                                                                 : widest;
        const double forward = step.tokens * static_cast<double>(elementBytes(m_type)) *
                               (3 * widest / m_settings.gpus + 4 * static_cast<double>(m_decoder.hiddenSize));
        const double sampler = samplerBytesPerScore * step.sequences * static_cast<double>(m_decoder.vocabulary);
        return std::llround(std::max(forward, sampler)) + (m_settings.gpus > 1 ? outsideBytesWithNccl : outsideBytes);
    }

    std::int64_t attentionBytes(std::int64_t tokens) const {
        std::int64_t elements = 0;
        for (const auto& [heads, headSize, window] : m_decoder.cached)
            elements += (heads + m_settings.gpus - 1) / m_settings.gpus * headSize *
                        (window > 0 ? std::min(tokens, window) : tokens);
        return elements * elementBytes(m_settings.cacheType.value_or(m_type));
    }

    /// Each GPU has all of an indexer's keys. In one byte each, they have a float as the scale of each 128.
    std::int64_t indexerBytesPerToken() const {
        std::int64_t bytes = 0;
        for (const KeptTensor& kept : m_decoder.kept) {
            const std::int64_t elements = elementCount(kept.shape);
            const std::int64_t width = elementBytes(m_settings.cacheType.value_or(kept.dtype));
            if (kept.tokens > 0)
                bytes += (elements * width + (width == 1 ? roundedUpTo(128, elements) / 128 * 4 : 0)) / kept.tokens;
        }
        return bytes;
    }

    std::int64_t cacheBytes(std::int64_t tokens) const {
        return attentionBytes(tokens) + tokens * indexerBytesPerToken();
    }

    std::int64_t sequenceBytes(std::int64_t tokens) const {
        return std::max<std::int64_t>(1, cacheBytes(roundedUpTo(pageTokens, tokens)) + stateBytes());
    }

    std::int64_t stateBytes() const {
        std::int64_t bytes = 0;
        for (const KeptTensor& kept : m_decoder.kept)
            bytes += kept.tokens == 0 ? elementCount(kept.shape) * elementBytes(kept.dtype) : 0;
        return bytes / m_settings.gpus;
    }

    /// One more token for each sequence, in a CUDA graph: the weights are read once, and so is the whole cache. A
    /// recurrent state is written too.
    Duration decode(const Card& card, std::int64_t sequences) const {
        const auto count = static_cast<double>(sequences);
        const double flopsPerMillisecond =
            decodeShareOfPeak * peakRateOf(card, KernelKind::Product, m_type, m_tf32) / 1000;
        const double bytesPerMillisecond = decodeShareOfBandwidth * card.datasheet.value().gigabytesPerSecond * 1e6;
        // Beside its products, each layer has about four small kernels.
        double milliseconds =
            count * static_cast<double>(cacheBytes(m_decoder.tokens) + 2 * stateBytes()) / bytesPerMillisecond +
            kernelGapMilliseconds * static_cast<double>(2 * m_decoder.cached.size() + m_decoder.products.size());
        for (const WeightProduct& product : m_decoder.products) {
            const auto elements = static_cast<double>(product.elements);
            const auto known = m_bytesPerElement.find(product.layer);
            const double width =
                known != m_bytesPerElement.end() ? known->second : static_cast<double>(elementBytes(m_type));
            // Of experts, only those that some token is sent to are read.
            const double read = 1 - std::pow(1 - std::min(1.0, product.macs / elements), count);
            milliseconds += std::max(2 * count * product.macs / flopsPerMillisecond,
                                     read * elements * width / bytesPerMillisecond) /
                            m_settings.gpus;
        }
        return {.milliseconds = milliseconds,
                .range = Interval{decodeMargin.low * milliseconds, decodeMargin.high * milliseconds}};
    }

    Decoder m_decoder;
    ServeSettings m_settings;
    DType m_type;
    std::int64_t m_batch;
    Tf32 m_tf32;
    std::int64_t m_weightBytes = 0;
    std::int64_t m_rotaryBytes = 0;
    /// Of each layer's matrix.
    std::map<std::string, double> m_bytesPerElement;
    Workload m_prompt;
};

} // namespace

Forecast servingForecast(const Model& model, const OperatorLog& operatorLog, const RunSettings& settings) {
    const Server server(model, operatorLog, settings);
    const auto& task = std::get<ForecastTask>(settings.task);
    const std::int64_t longest = model.build.value_or(BuildRecord()).longestText;
    const std::int64_t needed = server.neededBytes(task.card);
    Forecast forecast{.peaks = {server.batch(), needed, needed}, .serving = server.sizes(task.card)};
    if (task.card) {
        const Serving& serving = forecast.serving.emplace(server.on(*task.card, task.contextBytes, longest));
        forecast.marginBytes = server.budgetOn(*task.card, task.contextBytes) - needed;
        forecast.largestBatch = serving.sequences;
        forecast.peaks.fits = serving.sequences >= server.batch();
    }
    for (const Card& card : task.cards) {
        CardForecast& row =
            forecast.cards.emplace_back(CardForecast{card.name, card.bytes}); // decoding goes by the datasheet
        if (operatorLog.conditions.precision == DType::BFloat16 && card.lacksBFloat16())
            continue;
        const Serving serving = server.on(card, task.contextBytes, longest);
        row.fits = serving.sequences >= server.batch();
        row.largestBatch = serving.sequences;
        row.time = serving.decode;
    }
    return forecast;
}

double tokensPerSecond(std::int64_t sequences, const Duration& decode) {
    return 1000 * static_cast<double>(sequences) / decode.milliseconds;
}

} // namespace layerscope
