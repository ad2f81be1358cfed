#include "core/formats/checkpoint/checkpoint_parts.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>

namespace layerscope {

namespace {

using Role = FileValue::Role;

bool isUsualKey(std::string_view name) {
    return isOneOf(lowercase(name), "state_dict model_state_dict model_state model_dict model_weights model module net "
                                    "network net_state_dict weights params");
}

bool isAverage(std::string name) {
    std::replace_if(
        name.begin(), name.end(), [](char c) { return c == '.' || c == '-'; }, '_');
    const std::string words = "_" + lowercase(name) + "_";
    return contains(words, "_ema_") || contains(words, "_swa_") || contains(words, "_emamodel_") ||
           contains(words, "_avg_");
}

bool namesOptimizerState(const FileValue& value) {
    const std::string name = lowercase(value.name);
    if (value.tensor >= 0)
        return name.starts_with("optimizer.") ||
               ((contains(name, "_avg") || name.ends_with("_buffer")) &&
                isOneOf(lastName(name), "exp_avg exp_avg_sq max_exp_avg_sq momentum_buffer square_avg"));
    return value.role == Role::Group && (contains(name, "optimizer") || contains(name, "optimiser") ||
                                         name == "optim" || name.starts_with("optim_"));
}

class PartFinder {
public:
    PartFinder(const FileContents& contents, const std::vector<bool>& ofOptimizer)
        : m_contents(contents), m_values(contents.values), m_facts(m_values.size()) {
        for (std::size_t i = 0; i < m_values.size(); ++i) {
            const int parent = m_values[i].parent;
            m_facts[i].closed = ofOptimizer[i] ||
                                (parent >= 0 && (m_facts[parent].closed || m_values[parent].role == Role::Module)) ||
                                isPacked(m_values[i]) || m_values[i].name.ends_with("_extra_state");
            if (m_values[i].tensor >= 0 && !ofOptimizer[i])
                noteTensor(static_cast<int>(i));
        }
        for (auto i = std::ssize(m_values); i-- > 0;) {
            Facts& facts = m_facts[i];
            const Role role = m_values[i].role;
            facts.isModel = !facts.closed && (role == Role::Module ||
                                              (facts.hasTensors && (role == Role::StateDict || facts.hasDottedNames)));
            if (const int parent = m_values[i].parent; parent >= 0) {
                m_facts[parent].elements = std::min(m_facts[parent].elements + facts.elements, std::int64_t{1} << 60);
                m_facts[parent].holdsModel |= facts.isModel || facts.holdsModel;
            }
        }
    }

    std::vector<FoundPart> find() const {
        std::map<int, std::vector<int>> groupsByOwner;
        const bool anyModel = m_facts[0].isModel || m_facts[0].holdsModel;
        const bool anyWeights = anyModel || std::any_of(m_facts.begin(), m_facts.end(),
                                                        [](const Facts& it) { return !it.closed && it.hasWeights; });
        for (int i = 0; i < std::ssize(m_values); ++i) {
            const Facts& facts = m_facts[i];
            if (facts.isModel && m_values[i].role == Role::Module)
                groupsByOwner[i];
            else if (facts.isModel)
                groupsByOwner[i].push_back(i);
            else if (!facts.closed && !facts.holdsModel && (anyWeights ? facts.hasWeights : facts.hasTensors))
                groupsByOwner[ownerOf(i)].push_back(i);
        }
        std::vector<FoundPart> parts;
        parts.reserve(groupsByOwner.size());
        for (auto& [owner, groups] : groupsByOwner)
            parts.push_back(
                {groups.size() == 1 && isUsualKey(m_values[groups[0]].name) ? groups[0] : owner, std::move(groups)});
        return ranked(std::move(parts));
    }

private:
    struct Facts {
        /// The value is inside a module, an optimizer or a packed weight, so it cannot be a model of its own.
        bool closed = false;
        bool hasTensors = false;
        /// It holds a non-scalar floating tensor, rather than only a loss or the state of a random generator.
        bool hasWeights = false;
        bool hasDottedNames = false;
        /// It is certainly a model: a module or a state dict.
        bool isModel = false;
        bool holdsModel = false;
        std::int64_t elements = 0;
    };

    void noteTensor(int index) {
        const TensorSpec& spec = m_contents.tensors[m_values[index].tensor].spec;
        Facts& group = m_facts[std::max(m_values[index].parent, 0)];
        m_facts[index].elements = spec.shape.empty() || m_values[index].role == Role::Buffer ? 0 : spec.elements();
        group.hasTensors = true;
        group.hasWeights |= !spec.shape.empty() && !isIntegral(spec.dtype);
        group.hasDottedNames |= contains(m_values[index].name, ".");
    }

    /// The outermost dict of the model that `group` belongs to. The climb stops at a key that names a model, and below
    /// a dict that is or holds another model.
    int ownerOf(int group) const {
        const auto namesModel = [this](int index) {
            return isUsualKey(m_values[index].name) || isAverage(m_values[index].name);
        };
        const auto canOwn = [this](int index) {
            return index >= 0 && !m_facts[index].isModel && !m_facts[index].holdsModel;
        };
        while (!namesModel(group) && canOwn(m_values[group].parent))
            group = m_values[group].parent;
        return group;
    }

    std::vector<FoundPart> ranked(std::vector<FoundPart> parts) const {
        constexpr std::size_t most = 32;
        const auto isOfAverage = [this](int index) {
            return isAverage(m_values[index].name) ||
                   (m_values[index].parent >= 0 && isAverage(m_values[m_values[index].parent].name));
        };
        std::int64_t largest = 0;
        std::int64_t largestPlain = 0;
        for (const auto& part : parts) {
            largest = std::max(largest, m_facts[part.value].elements);
            largestPlain = std::max(largestPlain, isOfAverage(part.value) ? 0 : m_facts[part.value].elements);
        }
        const auto rankOf = [&](int index) {
            const Facts& facts = m_facts[index];
            // Averaged (EMA) weights rank lower only if there is a plain model of about their size or more, and not
            // just a discriminator or a loss.
            const bool average = isOfAverage(index) && largestPlain >= facts.elements - facts.elements / 10;
            // "weights" or "params" may also be a few class weights or settings.
            const bool stray = !facts.isModel && facts.elements < largest / 2;
            const bool usual = isUsualKey(m_values[index].name) &&
                               (facts.elements >= largest / 100 || contains(m_values[index].name, "state_dict"));
            return std::tuple(stray, average, !usual, -facts.elements, index);
        };
        std::vector<std::pair<decltype(rankOf(0)), std::size_t>> order;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            if (largest == 0 || m_facts[parts[i].value].elements > 0) // not a loss, a metric or a callback's best score
                order.emplace_back(rankOf(parts[i].value), i);
        }
        std::sort(order.begin(), order.end());
        std::vector<FoundPart> best;
        for (std::size_t i = 0; i < std::min(most, order.size()); ++i)
            best.push_back(std::move(parts[order[i].second]));

        return best;
    }

    const FileContents& m_contents;
    const std::vector<FileValue>& m_values;
    std::vector<Facts> m_facts;
};

} // namespace

bool isPacked(const FileValue& value) {
    return value.tensor < 0 && value.role != Role::Module &&
           (value.name.ends_with("_packed_params") || value.name.ends_with("_packed_weight") ||
            value.type.ends_with(".ScriptObject"));
}

std::vector<bool> optimizerValues(const FileContents& contents) {
    std::vector<bool> marks(contents.values.size());
    std::vector<bool> inModule(marks.size());
    for (std::size_t i = 0; i < marks.size(); ++i) {
        const FileValue& value = contents.values[i];
        const bool hasParent = value.parent >= 0;
        inModule[i] = value.role == Role::Module || (hasParent && inModule[value.parent]);
        marks[i] = value.role == Role::Optimizer || (hasParent && marks[value.parent]) ||
                   (!inModule[i] && namesOptimizerState(value));
    }
    return marks;
}

std::vector<FoundPart> findParts(const FileContents& contents, const std::vector<bool>& ofOptimizer) {
    return PartFinder(contents, ofOptimizer).find();
}

} // namespace layerscope
