// The Boost.MPI peers. Debian builds Boost.MPI for Open MPI only.
#include "types.h"
#include <boost/mpi.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/library_version_type.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/vector.hpp>

namespace mpi = boost::mpi;

#define MEMBER(T, field, count, type, op) archive & value.field;
#define STRUCT_PEER(T)                                                                      \
    template <class Archive> void serialize(Archive &archive, T &value, unsigned) { FIELDS_##T(MEMBER) } \
    struct Combine##T {                                                                     \
        T operator()(const T &a, T b) const { return combine_##T(&b, &a), b; }              \
    };                                                                                      \
    BOOST_IS_MPI_DATATYPE(T)                                                                \
    template <> struct boost::mpi::is_commutative<Combine##T, T> : boost::mpl::true_ {};    \
    extern "C" void boost_##T(T *values, int len) {                                         \
        static const mpi::communicator world;                                               \
        mpi::all_reduce(world, mpi::inplace(values), len, Combine##T());                    \
    }
EACH_TYPE(STRUCT_PEER)

template <class Map> struct AddCounts {
    Map operator()(Map a, const Map &b) const {
        for (const auto &[key, count] : b) a[key] += count;
        return a;
    }
};

// Merges the maps of `merge` in owned.rs. Returns the seconds, or -1 for a wrong result.
template <class Key> double merge(uint64_t len, Key key(uint64_t)) {
    using Map = std::unordered_map<Key, uint64_t>;
    mpi::communicator world;
    Map own, all;
    for (uint64_t i = 0; i < len; i++) own[key(i + world.rank() * len / 2)] = 1;
    world.barrier();
    mpi::timer timer;
    mpi::all_reduce(world, own, all, AddCounts<Map>());
    double seconds = timer.elapsed();
    uint64_t total = 0;
    for (const auto &entry : all) total += entry.second;
    return total == len * world.size() && all.size() == len * (world.size() + 1) / 2 ? seconds : -1;
}

static uint64_t scramble(uint64_t i) { return i * 0x9e3779b97f4a7c15 >> 24; }

extern "C" double boost_integer(uint64_t len) { return merge<uint64_t>(len, scramble); }

extern "C" double boost_string(uint64_t len) {
    return merge<std::string>(len, [](uint64_t i) { return "w" + std::to_string(scramble(i)); });
}

struct Bonded {
    uint64_t id;
    double pos[3];
    std::vector<uint32_t> bonds;

    template <class Archive> void serialize(Archive &archive, unsigned) { archive & id & pos & bonds; }
};

static std::vector<Bonded> bonded(int rank, uint64_t len) {
    std::vector<Bonded> atoms;
    for (uint64_t i = rank * len; i < (rank + 1) * len; i++) {
        atoms.push_back({scramble(i), {double(i), double(i), double(i)}, std::vector<uint32_t>(1 + i % 4, i)});
    }
    return atoms;
}

extern "C" double boost_broadcast(uint64_t len) {
    mpi::communicator world;
    std::vector<Bonded> atoms = bonded(0, world.rank() == 0 ? len : 0);
    world.barrier();
    mpi::timer timer;
    mpi::broadcast(world, atoms, 0);
    double seconds = timer.elapsed();
    return atoms.size() == len && atoms.back().id == scramble(len - 1) ? seconds : -1;
}

// Those that stay are moved within the vector, and never serialized.
extern "C" double boost_migrate(uint64_t len) {
    mpi::communicator world;
    std::vector<Bonded> atoms = bonded(world.rank(), len);
    world.barrier();
    mpi::timer timer;
    {
        std::vector<std::vector<Bonded>> leaving(world.size()), arriving;
        size_t kept = 0;
        for (Bonded &atom : atoms) {
            int rank = atom.id % world.size();
            if (rank != world.rank()) leaving[rank].push_back(std::move(atom));
            else std::swap(atoms[kept++], atom);
        }
        atoms.resize(kept);
        mpi::all_to_all(world, leaving, arriving);
        for (auto &part : arriving) std::move(part.begin(), part.end(), std::back_inserter(atoms));
    }
    double seconds = timer.elapsed();
    return mpi::all_reduce(world, atoms.size(), std::plus<size_t>()) == len * world.size() ? seconds : -1;
}
