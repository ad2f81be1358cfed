#include "core/analysis/serving/serving.h"

#include "core/analysis/serving/decoder.h"
#include "core/analysis/timing/schedule.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/layers/weight_storage.h"
#include "core/model/tensors/counting.h"

#include <fmt/format.h>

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
        addWeights(withStoredWeights(model, settings), operatorLog.conditions);
        m_prompt = workloadOf(operatorLog);
        // A server scores only the last token.
        std::erase_if(m_prompt, [&](const Launch& it) { return it.operation >= m_decoder.products.back().operation; });
        for (Launch& launch : m_prompt) {
            for (Kernel& kernel : launch.kernels) {
                kernel.flops /= m_settings.gpus;
                kernel.bytes /= m_settings.gpus;
            }
        }
    }

    /// Without a card, as on a large one.
    Serving sizes(const std::optional<Card>& card) const {
        return {.weightBytes = m_weightBytes,
                .workingBytes = workingBytes(largestStepOn(card)),
                .bytesPerToken = cacheBytes(1),
                .contextTokens = m_decoder.tokens,
                .bytesPerSequence = sequenceBytes(m_decoder.tokens)};
    }

    std::int64_t budgetOn(const Card& card, std::int64_t contextBytes) const {
        return std::min<std::int64_t>(card.bytes - contextBytes,
                                      std::llround(m_settings.memoryFraction * static_cast<double>(card.bytes)));
    }

    Serving on(const Card& card, std::int64_t contextBytes, std::int64_t longest) const {
        Serving serving = sizes(card);
        serving.cacheBytes =
            std::max<std::int64_t>(0, budgetOn(card, contextBytes) - m_weightBytes - serving.workingBytes);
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
        return checkedSum(m_weightBytes, workingBytes(largestStepOn(card)),
                          checkedProduct(m_batch, sequenceBytes(m_decoder.tokens)));
    }
    std::int64_t batch() const { return m_batch; }

private:
    /// Matrices are cut into equal parts, and vectors are on every GPU.
    void addWeights(const Model& model, const Conditions& conditions) {
        for (const Layer& layer : model.tree.layers()) {
            for (const Weight& weight : layer.weights) {
                const std::int64_t bytes =
                    heldBytes(weight, conditions.converted ? std::optional(m_type) : std::nullopt);
                const bool isMatrix = weight.spec.shape.size() >= 2 && !weight.buffer;
                if (isMatrix && weight.spec.elements() > 0)
                    m_bytesPerElement[layer.path] =
                        static_cast<double>(bytes) / static_cast<double>(weight.spec.elements());
                m_weightBytes += !weight.sharedWith.empty() ? 0 : isMatrix ? bytes / m_settings.gpus : bytes;
            }
        }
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

    std::int64_t cacheBytes(std::int64_t tokens) const {
        std::int64_t elements = 0;
        for (const auto& [heads, headSize, window] : m_decoder.cached)
            elements += (heads + m_settings.gpus - 1) / m_settings.gpus * headSize *
                        (window > 0 ? std::min(tokens, window) : tokens);
        return std::max<std::int64_t>(1, elements * elementBytes(m_settings.cacheType.value_or(m_type)));
    }

    std::int64_t sequenceBytes(std::int64_t tokens) const {
        return cacheBytes((tokens + pageTokens - 1) / pageTokens * pageTokens) + stateBytes();
    }

    std::int64_t stateBytes() const { return m_decoder.stateElements * elementBytes(m_type) / m_settings.gpus; }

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
