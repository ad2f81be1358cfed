// Indices that cannot be mixed up: each kind is a type of its own, and "none" is a value of it.
#pragma once

#include <compare>
#include <cstddef>
#include <utility>
#include <vector>

namespace layerscope {

template <typename Tag>
class Index {
public:
    /// None.
    constexpr Index() = default;
    /// A negative number is none.
    template <typename Number>
    constexpr explicit Index(Number place) : m_place(std::cmp_less(place, 0) ? -1 : static_cast<int>(place)) {}

    constexpr explicit operator bool() const { return m_place >= 0; }
    /// -1 for none.
    constexpr int place() const { return m_place; }

    constexpr auto operator<=>(const Index&) const = default;

private:
    int m_place = -1;
};

/// A vector that takes its own kind of index, and no other kind.
template <typename IndexType, typename Item>
class IndexedList : public std::vector<Item> {
public:
    using std::vector<Item>::vector;
    using std::vector<Item>::operator[];
    using std::vector<Item>::at;

    Item& operator[](IndexType index) { return (*this)[static_cast<std::size_t>(index.place())]; }
    const Item& operator[](IndexType index) const { return (*this)[static_cast<std::size_t>(index.place())]; }
    Item& at(IndexType index) { return at(static_cast<std::size_t>(index.place())); }
    const Item& at(IndexType index) const { return at(static_cast<std::size_t>(index.place())); }

    bool has(IndexType index) const { return index && std::cmp_less(index.place(), this->size()); }

    /// Returns the new item's index.
    IndexType add(Item item) {
        this->push_back(std::move(item));
        return IndexType(this->size() - 1);
    }
};

} // namespace layerscope
