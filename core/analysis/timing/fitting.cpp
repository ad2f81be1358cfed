#include "core/analysis/timing/fitting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace layerscope {
namespace {

/// Errors are logarithms of forecast over measurement. One of this size is usual, and far larger ones count less.
constexpr double usualError = 0.08;
constexpr int rounds = 14;
/// What each card has of its own while the general constants are fitted: for each resource, in 32 and in 16 bits.
constexpr std::size_t offsetsOfACard = 4;

/// How far a constant is expected to lie from where it starts.
struct Leeway {
    double sharedBase;
    double sharedTrait;
    double ownBase;
    double ownTrait;

    double of(std::size_t place) const {
        const auto trait = static_cast<Trait>(place % traitCount);
        const bool isBase = trait == Trait::Base || trait == Trait::Half;
        if (place >= constantAt(anyKind, Resource::Arithmetic, 0))
            return isBase ? sharedBase : sharedTrait;
        return isBase ? ownBase : ownTrait;
    }
};

constexpr Leeway generalLeeway{0.5, 0.05, 0.2, 0.04};
constexpr Leeway cardLeeway{0.2, 0.04, 0.1, 0.04};
constexpr double offsetLeeway = 0.1;

/// Solves matrix x = vector in place, for a symmetric matrix of which the lower half is filled in.
void solveByCholesky(std::vector<std::vector<double>>& matrix, std::vector<double>& vector) {
    const std::size_t size = vector.size();
    for (std::size_t row = 0; row < size; ++row) {
        std::vector<double>& own = matrix[row];
        for (std::size_t column = 0; column <= row; ++column) {
            const double* other = matrix[column].data();
            const double rest = own[column] - std::inner_product(other, other + column, own.begin(), 0.0);
            own[column] = column == row ? std::sqrt(rest) : rest / other[column];
        }
        vector[row] = (vector[row] - std::inner_product(own.data(), &own[row], vector.begin(), 0.0)) / own[row];
    }
    for (std::size_t row = size; row-- > 0;) {
        for (std::size_t k = row + 1; k < size; ++k)
            vector[row] -= matrix[k][row] * vector[k];
        vector[row] /= matrix[row][row];
    }
}

/// Gauss-Newton steps on the errors, with each value held near its start. The values are the constants, and then any
/// offsets of cards.
class Fit {
public:
    Fit(const Constants& start, const Leeway& leeway, std::size_t cards)
        : m_start(start.begin(), start.end()), m_leeway(leeway) {
        m_start.resize(constantCount + cards * offsetsOfACard);
        m_values = m_start;
    }

    Constants run(const Observations& observations) {
        std::vector<double> slopes;
        std::set<std::size_t> free;
        for (const Observation* observation : observations) {
            errorOf(*observation, slopes);
            for (std::size_t place = 0; place < slopes.size(); ++place) {
                if (slopes[place] != 0)
                    free.insert(place);
            }
        }
        m_free.assign(free.begin(), free.end());
        for (int round = 0; round < rounds; ++round)
            step(observations, 1 + 100 * std::pow(0.5, round)); // short steps first, while errors are large
        Constants constants;
        std::copy_n(m_values.begin(), constantCount, constants.begin());
        return constants;
    }

private:
    /// The constants that a card's offsets are added to.
    static std::size_t offsetTarget(std::size_t offset) {
        return constantAt(anyKind, static_cast<Resource>(offset / 2),
                          static_cast<std::size_t>(offset % 2 == 0 ? Trait::Base : Trait::Half));
    }

    /// Returns its error, and sets how that changes with each value.
    double errorOf(const Observation& observation, std::vector<double>& slopes) const {
        const std::size_t offsets = constantCount + observation.card * offsetsOfACard;
        const std::size_t count = m_values.size() > constantCount ? offsetsOfACard : 0;
        Constants constants;
        std::copy_n(m_values.begin(), constantCount, constants.begin());
        for (std::size_t offset = 0; offset < count; ++offset)
            constants.at(offsetTarget(offset)) += m_values[offsets + offset];
        const double forecast = observation.forecast(constants);
        slopes.assign(m_values.size(), 0);
        for (const auto& [kernel, times] : observation.kernels) {
            const auto parts = kernel.slowed(constants);
            const double both = std::max(std::hypot(parts[0], parts[1]), 1e-12);
            for (const Resource resource : {Resource::Arithmetic, Resource::Memory}) {
                const double share =
                    times * std::pow(parts.at(static_cast<std::size_t>(resource)), 2) / both / forecast;
                for (std::size_t trait = 0; trait < traitCount; ++trait) {
                    slopes[constantAt(kernel.kind, resource, trait)] += share * kernel.traits[trait];
                    slopes[constantAt(anyKind, resource, trait)] += share * kernel.traits[trait];
                }
            }
        }
        for (std::size_t offset = 0; offset < count; ++offset)
            slopes[offsets + offset] = slopes[offsetTarget(offset)];
        return std::log(forecast / observation.milliseconds);
    }

    void step(const Observations& observations, double damping) {
        const std::size_t size = m_free.size();
        std::vector matrix(size, std::vector<double>(size));
        std::vector<double> change(size);
        std::vector<double> slopes;
        std::vector<std::size_t> used;
        for (const Observation* observation : observations) {
            const double error = errorOf(*observation, slopes);
            const double weight = observation->weight / (usualError * std::max(usualError, std::abs(error)));
            used.clear();
            for (std::size_t place = 0; place < size; ++place) {
                const double slope = slopes[m_free[place]];
                if (slope == 0)
                    continue;
                used.push_back(place);
                change[place] -= weight * slope * error;
                for (const std::size_t other : used)
                    matrix[place][other] += weight * slope * slopes[m_free[other]];
            }
        }
        for (std::size_t place = 0; place < size; ++place) {
            const std::size_t value = m_free[place];
            const double pull = std::pow(value < constantCount ? m_leeway.of(value) : offsetLeeway, -2);
            matrix[place][place] += damping * pull;
            change[place] -= pull * (m_values[value] - m_start[value]);
        }
        solveByCholesky(matrix, change);
        for (std::size_t place = 0; place < size; ++place)
            m_values[m_free[place]] += std::clamp(change[place], -0.5, 0.5);
    }

    std::vector<double> m_start;
    std::vector<double> m_values;
    /// The places of the values that the observations say anything about.
    std::vector<std::size_t> m_free;
    Leeway m_leeway;
};

} // namespace

Observation::Observation(const std::vector<Kernel>& all, const Card& on, Tf32 tf32, double measuredMilliseconds)
    : milliseconds(measuredMilliseconds) {
    std::vector<Kernel> distinct;
    for (const Kernel& kernel : all) {
        const std::size_t place = std::find(distinct.begin(), distinct.end(), kernel) - distinct.begin();
        if (place == distinct.size()) {
            distinct.push_back(kernel);
            kernels.emplace_back(idealOf(kernel, on, tf32), 0);
        }
        ++kernels[place].second;
    }
}

double Observation::forecast(const Constants& constants) const {
    double sum = 0;
    for (const auto& [kernel, times] : kernels)
        sum += times * kernel.time(constants);
    return sum;
}

Constants fitAnyCard(const Observations& observations) {
    std::size_t cards = 0;
    for (const Observation* observation : observations)
        cards = std::max(cards, observation->card + 1);
    return Fit({}, generalLeeway, cards).run(observations);
}

CardTuning fitOneCard(const Observations& observations, CardTuning general) {
    const Constants start = constantsOf(general.constants);
    Constants constants = Fit(start, cardLeeway, 0).run(observations);
    std::map<std::string, double> shares;
    for (const Observation* observation : observations) {
        const double whole = observation->forecast(constants);
        for (const auto& [kernel, times] : observation->kernels)
            shares[kernel.group()] += times * kernel.time(constants) / whole;
    }
    constexpr double enough = 0.25; // of one observation
    for (const auto& [group, share] : shares) {
        if (share > enough)
            general.measured.insert(group);
    }
    std::transform(constants.begin(), constants.end(), start.begin(), constants.begin(), std::minus());
    general.own = namedConstants(constants);
    return general;
}

} // namespace layerscope
