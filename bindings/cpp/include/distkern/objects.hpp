// Bags, kernels, labels, and all that is fitted. Part of <distkern.hpp>.
#ifndef DISTKERN_OBJECTS_HPP
#define DISTKERN_OBJECTS_HPP

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "call.hpp"

namespace distkern {

namespace detail {

// An object that describes itself, and that goes to bytes and back. Given Save and Load, it goes to a file too.
template <class Self, class T, void (*Free)(T *), auto Describe, auto ToBytes, auto FromBytes, auto Save = nullptr,
          auto Load = nullptr>
struct Stored : Handle<T, Free> {
    using Handle<T, Free>::Handle;
    Report describe() const { return make<Report>(Describe, this->get()); }
    std::vector<std::byte> to_bytes() const {
        const auto bytes = make<Handle<dk_bytes, dk_bytes_free>>(ToBytes, this->get());
        const auto *first = static_cast<const std::byte *>(dk_bytes_data(bytes.get()));
        return {first, first + dk_bytes_size(bytes.get())};
    }
    static Self from_bytes(const void *data, std::size_t size) { return make<Self>(FromBytes, data, size); }
    void save(const std::filesystem::path &path) const { check(Save(this->get(), to_path(path).c_str())); }
    static Self load(const std::filesystem::path &path) { return make<Self>(Load, to_path(path).c_str()); }
};

// Calls function(inputs..., &matrix).
template <class Function, class... Inputs> Matrix copied(Matrix copy, Function function, const Inputs &...inputs) {
    const auto out = strided<dk_matrix_mut>(copy);
    check(function(inputs..., &out));
    return copy;
}

} // namespace detail

/// Bags of weighted points, made by a Context.
class Bags
    : public detail::Stored<Bags, dk_bags, dk_bags_free, dk_bags_describe, dk_bags_to_bytes, dk_bags_from_bytes> {
  public:
    // Not inherited, or `{}` in the place of options could also mean this class.
    explicit Bags(dk_bags *owned) noexcept : Stored(owned) {}
    std::size_t size() const { return dk_bags_count(get()); }
    std::size_t point_count() const { return dk_bags_point_count(get()); }
    std::size_t dim() const { return dk_bags_dim(get()); }
    Matrix points() const { return detail::copied({point_count(), dim()}, dk_bags_points, get()); }
    /// For each entry of count bags, bag after bag: the position of its item, and its weight.
    Matrix entries() const { return detail::copied({point_count(), 2}, dk_bags_entries, get()); }
    /// One panel of bags from `Context::join_panels`, for a call that takes just one. It shares their points.
    Bags panel(std::string_view name) const {
        return detail::make<Bags>(dk_bags_panel, get(), detail::to_text(name).c_str());
    }
    /// A row for each run of bags to send to one of this many processes: its first bag, and the one after its last.
    Array plan_runs(std::size_t workers) const {
        return detail::make<Report>(dk_plan_runs, get(), workers).array("runs");
    }
    /// A row for each block of a Gram: a run of these bags, and one of `other`. Without it, the upper triangle.
    Array plan_blocks(std::size_t workers, const Bags *other = nullptr) const {
        return detail::make<Report>(dk_plan_blocks, get(), other ? other->get() : nullptr, workers).array("blocks");
    }
};

/// Named bags for `Context::join_panels`, which it borrows for that call.
struct Panel {
    std::string name;
    const Bags &bags;
};

/// Turns the texts of categorical columns into the codes that stand for them in a matrix of points.
class TextLevels {
  public:
    /// Empty text is a missing value, whose code is NaN.
    double code(std::string_view text) {
        if (text.empty()) return std::numeric_limits<double>::quiet_NaN();
        const auto [place, is_new] = codes_.try_emplace(std::string(text), texts_.size());
        if (is_new) texts_.push_back(place->first);
        return static_cast<double>(place->second);
    }
    /// The value for the option "text_levels".
    const std::vector<std::string> &texts() const noexcept { return texts_; }

  private:
    std::unordered_map<std::string, std::size_t> codes_;
    std::vector<std::string> texts_;
};

/// Your own kernel matrix, from `Context::precomputed`. It stands for the bags in a fit or a prediction.
struct Precomputed {
    /// A bag of one point for each row, which is how the library takes the matrix.
    Bags rows;
};

namespace detail {

// A parameter that takes bags or a kernel matrix.
struct Compared {
    Compared(const Bags &given) : bags(given) {}
    Compared(const Precomputed &kernel) : bags(kernel.rows), precomputed(true) {}
    const Bags &bags;
    bool precomputed = false;
};

} // namespace detail

/// A kernel between two points, or between two bags.
class Kernel : public detail::Handle<dk_kernel, dk_kernel_free> {
  public:
    using Handle::Handle;
    static Kernel gaussian(double bandwidth) { return detail::make<Kernel>(dk_kernel_gaussian, bandwidth); }
    /// From text such as "matern52(2)" or "0.5*cauchy(1) + linear". `docs/kernels.md` lists the families.
    static Kernel parse(std::string_view notation) {
        return detail::make<Kernel>(dk_kernel_parse, detail::to_text(notation).c_str());
    }
    static Kernel sum(const detail::Borrowed<Kernel> &terms, const detail::Weights &weights = {}) {
        return detail::make<Kernel>(dk_kernel_sum, terms.data(), detail::checked(weights, terms.size()), terms.size());
    }
    friend Kernel operator+(const Kernel &first, const Kernel &second) { return sum({first, second}); }
    friend Kernel operator*(double weight, const Kernel &kernel) { return sum({kernel}, std::vector<double>{weight}); }
    /// The text that `parse` reads back exactly.
    std::string notation() const { return describe().text("kernel"); }
    Report describe() const { return detail::make<Report>(dk_kernel_describe, get()); }
};

/// An outcome for each bag: a range of texts, of bools or of numbers, or a matrix with a column for each output.
/// A bag whose label is NaN or empty text is left out, with a warning.
class Labels : public detail::Handle<dk_labels, dk_labels_free> {
  public:
    using Handle::Handle;
    template <class Values, class = detail::Table<Values>> Labels(const Values &values) : Labels(from(values)) {}
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || detail::has<detail::Text, T>>>
    Labels(std::initializer_list<T> values) : Labels(from(values)) {}
    /// Survival times with right censoring. An event is true or 1 if it was seen at that time, and else false or 0.
    static Labels survival(const detail::List<double> &times, const detail::List<double> &events) {
        detail::check_length(events.size(), times.size(), "events, one for each time");
        const std::vector<std::vector<double>> columns{times, events};
        return detail::make<Labels>(dk_labels_survival, View(columns).transposed().get());
    }

    /// Says that the classes have this order, from the lowest. Some may be those of no bag.
    template <class Range = std::vector<std::string_view>> void set_order(const Range &classes) {
        check(dk_labels_set_order(get(), detail::CTexts(classes), std::size(classes)));
    }
    /// Joins the labels to named bags by these ids, which are texts or numbers.
    template <class Range = std::vector<std::string_view>> void set_ids(const Range &ids) {
        check(dk_labels_set_ids(get(), detail::CTexts(ids), std::size(ids)));
    }
    template <class Range = std::vector<std::string_view>> void set_output_names(const Range &names) {
        check(dk_labels_set_output_names(get(), detail::CTexts(names), std::size(names)));
    }
    /// No split inside a fit separates the bags of a group.
    void set_groups(const Labels &groups) { check(dk_labels_set_groups(get(), groups.get())); }
    /// A weight above 0 for each bag in the loss.
    void set_weights(const Labels &weights) { check(dk_labels_set_weights(get(), weights.get())); }
    /// The fold that tests each bag in `cross_validate`: texts, numbers with a column for each round, or bools for
    /// one split that tests the bags that are true.
    void set_folds(const Labels &folds) { check(dk_labels_set_folds(get(), folds.get())); }

  private:
    template <class Values> static Labels from(const Values &values) {
        if constexpr (detail::has<detail::Texts, Values>) {
            return detail::make<Labels>(dk_labels_texts, detail::CTexts(values), std::size(values));
        } else if constexpr (detail::has<detail::Flags, Values>) {
            const detail::List<std::int32_t> flags(values);
            return detail::make<Labels>(dk_labels_flags, flags.data(), flags.size());
        } else {
            return detail::make<Labels>(dk_labels_numbers, View(values).get());
        }
    }
};

/// A distance between bags, with all that it chose from data.
class Comparison : public detail::Stored<Comparison, dk_comparison, dk_comparison_free, dk_comparison_describe,
                                         dk_comparison_to_bytes, dk_comparison_from_bytes> {
  public:
    using Stored::Stored;
};

/// A fitted map from bags to vectors of one length, whose inner products approximate the Gram.
class Landmarks
    : public detail::Stored<Landmarks, dk_landmarks, dk_landmarks_free, dk_landmarks_describe, dk_landmarks_to_bytes,
                            dk_landmarks_from_bytes, dk_landmarks_save, dk_landmarks_load> {
  public:
    using Stored::Stored;
    /// The length of an embedding.
    std::size_t size() const { return describe().count("landmarks"); }
};

/// The embeddings of bags that come in chunks. Bags of one name are parts of one bag.
class ChunkedEmbeddings : public detail::Handle<dk_chunks, dk_chunks_free> {
  public:
    using Handle::Handle;
    ChunkedEmbeddings() : ChunkedEmbeddings(detail::make<ChunkedEmbeddings>(dk_chunks_new)) {}
    /// `embedded` is `Context::embed` of `chunk`. Bags keep only relative weights, so weighted and count bags that
    /// span several chunks need `totals`, the total weight of each part. A chunk that is refused changes nothing.
    void add(const Bags &chunk, const Matrix &embedded, const detail::Weights &totals = {}) {
        const Report facts = chunk.describe();
        detail::check_length(embedded.rows(), chunk.size(), "embeddings");
        const auto amounts = totals || !facts.contains("totals") ? totals : detail::Weights(facts.numbers("totals"));
        const auto names = facts.contains("names") ? facts.texts("names") : std::vector<std::string>();
        const Matrix rows = detail::copied({chunk.size(), 1}, dk_chunks_add, get(), View(embedded).get(),
                                           detail::CTexts(names), detail::checked(amounts, chunk.size(), "totals"));
        for (std::size_t part = 0; part < names.size(); ++part)
            if (rows(part, 0) == static_cast<double>(names_.size())) names_.push_back(names[part]);
    }
    /// The bags so far, in order of first appearance. It is empty if they have no names.
    const std::vector<std::string> &names() const noexcept { return names_; }
    /// A row for each bag.
    Matrix embeddings() const {
        const Report facts = detail::make<Report>(dk_chunks_describe, get());
        return detail::copied({facts.count("bags"), facts.count("landmarks")}, dk_chunks_embeddings, get());
    }

  private:
    std::vector<std::string> names_;
};

/// A fitted map of points to the unit sphere.
class Encoder : public detail::Stored<Encoder, dk_encoder, dk_encoder_free, dk_encoder_describe,
                                      dk_encoder_to_bytes, dk_encoder_from_bytes, dk_encoder_save, dk_encoder_load> {
  public:
    // Not inherited, or `{}` in the place of options could also mean this class.
    explicit Encoder(dk_encoder *owned) noexcept : Stored(owned) {}
    Kernel kernel() const { return detail::make<Kernel>(dk_encoder_kernel, get()); }
    /// A table's items, each as a bag of one point. Their Gram under `kernel()` is the learned item kernel.
    Bags items() const { return detail::make<Bags>(dk_encoder_items, get()); }
};

/// A fitted model of classes, numbers or survival times.
class Model : public detail::Stored<Model, dk_model, dk_model_free, dk_model_describe,
                                    dk_model_to_bytes, dk_model_from_bytes, dk_model_save, dk_model_load> {
  public:
    using Stored::Stored;
    /// A classifier's classes, in the order of its predictions.
    std::vector<std::string> classes() const { return describe().texts("classes"); }
    std::size_t prediction_width(const Options &options = {}) const {
        std::size_t width = 0;
        check(dk_prediction_width(get(), detail::Call(options).get(), &width));
        return width;
    }
    /// The predictions for the training bags; with the option "held_out", by fits that left each out.
    Matrix fitted(const Options &options = {}) const {
        Matrix result(describe().count("bags"), prediction_width(options));
        return detail::Call(options).fill(std::move(result), dk_model_fitted, get());
    }
    Encoder encoder() const { return detail::make<Encoder>(dk_model_encoder, get()); }
};

/// Populations of points, or items, whose shares of the bags differ with an outcome. `describe()` has their table.
class Populations : public detail::Stored<Populations, dk_populations, dk_populations_free, dk_populations_describe,
                                          dk_populations_to_bytes, dk_populations_from_bytes, dk_populations_save,
                                          dk_populations_load> {
  public:
    using Stored::Stored;
    /// Each one's rule, or the name of its item, best first. There may be none.
    std::vector<std::string> names() const { return describe().texts("population"); }
    std::size_t size() const { return describe().count("populations"); }
};

} // namespace distkern

#endif
