// Bags, kernels, labels, and all that is fitted. Part of <distkern.hpp>.
#ifndef DISTKERN_OBJECTS_HPP
#define DISTKERN_OBJECTS_HPP

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "call.hpp"

namespace distkern {

/// Bags of weighted points, made by a Context.
class Bags : public detail::Handle<dk_bags, dk_bags_free> {
  public:
    // Not inherited, or `{}` in the place of options could also mean this class.
    explicit Bags(dk_bags *owned) noexcept : Handle(owned) {}
    std::size_t size() const { return dk_bags_count(get()); }
    std::size_t point_count() const { return dk_bags_point_count(get()); }
    std::size_t dim() const { return dk_bags_dim(get()); }
    Matrix points() const {
        Matrix copy(point_count(), dim());
        const auto out = detail::strided<dk_matrix_mut>(copy);
        check(dk_bags_points(get(), &out));
        return copy;
    }
    /// For each entry of count bags, bag after bag: the position of its item, and its weight.
    Matrix entries() const {
        Matrix copy(point_count(), 2);
        const auto out = detail::strided<dk_matrix_mut>(copy);
        check(dk_bags_entries(get(), &out));
        return copy;
    }
    Report describe() const { return detail::make<Report>(dk_bags_describe, get()); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_bags_to_bytes, get()); }
    static Bags from_bytes(const void *data, std::size_t size) {
        return detail::make<Bags>(dk_bags_from_bytes, data, size);
    }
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
class Labels : public detail::Handle<dk_labels, dk_labels_free> {
  public:
    using Handle::Handle;
    template <class Values, class = detail::Table<Values>> Labels(const Values &values) : Labels(from(values)) {}
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || detail::has<detail::Text, T>>>
    Labels(std::initializer_list<T> values) : Labels(from(values)) {}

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
class Comparison : public detail::Handle<dk_comparison, dk_comparison_free> {
  public:
    using Handle::Handle;
    Report describe() const { return detail::make<Report>(dk_comparison_describe, get()); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_comparison_to_bytes, get()); }
    static Comparison from_bytes(const void *data, std::size_t size) {
        return detail::make<Comparison>(dk_comparison_from_bytes, data, size);
    }
};

/// A fitted map from bags to vectors of one length, whose inner products approximate the Gram.
class Landmarks : public detail::Handle<dk_landmarks, dk_landmarks_free> {
  public:
    using Handle::Handle;
    /// The length of an embedding.
    std::size_t size() const { return static_cast<std::size_t>(describe().number("landmarks")); }
    Report describe() const { return detail::make<Report>(dk_landmarks_describe, get()); }
    void save(const std::filesystem::path &path) const {
        check(dk_landmarks_save(get(), detail::to_path(path).c_str()));
    }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_landmarks_to_bytes, get()); }
    static Landmarks load(const std::filesystem::path &path) {
        return detail::make<Landmarks>(dk_landmarks_load, detail::to_path(path).c_str());
    }
    static Landmarks from_bytes(const void *data, std::size_t size) {
        return detail::make<Landmarks>(dk_landmarks_from_bytes, data, size);
    }
};

/// The embeddings of bags that come in chunks. Bags of one name are parts of one bag.
class ChunkedEmbeddings {
  public:
    /// `embedded` is `Context::embed` of `chunk`. Bags keep only relative weights, so weighted and count bags need
    /// `totals`, the total weight of each part. A chunk that is refused changes nothing.
    void add(const Bags &chunk, const Matrix &embedded, const detail::Weights &totals = {}) {
        const Report facts = chunk.describe();
        if (!facts.contains("names")) throw Error(DK_ERROR_DATA, "the bags of a chunk need names or ids");
        if (!totals && (facts.number("weighted") != 0 || facts.contains("items")))
            throw Error(DK_ERROR_DATA, "weighted or count bags forget their total weights, so a chunk needs totals");
        const auto names = facts.texts("names");
        const auto amounts = totals.value_or(facts.numbers("sizes"));
        detail::check_length(amounts.size(), names.size(), "totals");
        detail::check_length(embedded.rows(), names.size(), "embeddings");
        if (!names_.empty()) detail::check_length(embedded.cols(), width_, "values in each embedding");
        const auto usable = [](double total) { return total > 0 && std::isfinite(total); };
        if (!std::all_of(amounts.begin(), amounts.end(), usable))
            throw Error(DK_ERROR_DATA, "the totals of a chunk must be finite and above 0");
        width_ = embedded.cols();
        for (std::size_t part = 0; part < names.size(); ++part) {
            const std::size_t row = row_of(names[part]);
            const double share = amounts[part] / (totals_[row] += amounts[part]);
            for (std::size_t col = 0; col < width_; ++col) {
                double &mean = means_[row * width_ + col];
                mean += share * (embedded(part, col) - mean);
            }
        }
    }
    /// The bags so far, in order of first appearance.
    const std::vector<std::string> &names() const noexcept { return names_; }
    /// A row for each of `names()`.
    Matrix embeddings() const {
        Matrix rows(names_.size(), width_);
        std::copy(means_.begin(), means_.end(), rows.data());
        return rows;
    }

  private:
    std::size_t row_of(const std::string &name) {
        const auto [place, is_new] = rows_.try_emplace(name, names_.size());
        if (is_new) {
            names_.push_back(name);
            totals_.push_back(0);
            means_.resize(names_.size() * width_);
        }
        return place->second;
    }

    std::size_t width_ = 0;
    std::unordered_map<std::string, std::size_t> rows_;
    std::vector<std::string> names_;
    std::vector<double> totals_, means_;
};

/// A fitted map of points to the unit sphere.
class Encoder : public detail::Handle<dk_encoder, dk_encoder_free> {
  public:
    // Not inherited, or `{}` in the place of options could also mean this class.
    explicit Encoder(dk_encoder *owned) noexcept : Handle(owned) {}
    Kernel kernel() const { return detail::make<Kernel>(dk_encoder_kernel, get()); }
    /// A table's items, each as a bag of one point. Their Gram under `kernel()` is the learned item kernel.
    Bags items() const { return detail::make<Bags>(dk_encoder_items, get()); }
    Report describe() const { return detail::make<Report>(dk_encoder_describe, get()); }
    void save(const std::filesystem::path &path) const { check(dk_encoder_save(get(), detail::to_path(path).c_str())); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_encoder_to_bytes, get()); }
    static Encoder load(const std::filesystem::path &path) {
        return detail::make<Encoder>(dk_encoder_load, detail::to_path(path).c_str());
    }
    static Encoder from_bytes(const void *data, std::size_t size) {
        return detail::make<Encoder>(dk_encoder_from_bytes, data, size);
    }
};

/// A fitted classifier or regression.
class Model : public detail::Handle<dk_model, dk_model_free> {
  public:
    using Handle::Handle;
    /// A classifier's classes, in the order of its predictions.
    std::vector<std::string> classes() const { return describe().texts("classes"); }
    std::size_t prediction_width(const Options &options = {}) const {
        std::size_t width = 0;
        check(dk_prediction_width(get(), detail::Call(options).get(), &width));
        return width;
    }
    /// The predictions for the training bags; with the option "held_out", by fits that left each out.
    Matrix fitted(const Options &options = {}) const {
        const auto bags = static_cast<std::size_t>(describe().number("bags"));
        return detail::Call(options).fill({bags, prediction_width(options)}, dk_model_fitted, get());
    }
    Encoder encoder() const { return detail::make<Encoder>(dk_model_encoder, get()); }
    Report describe() const { return detail::make<Report>(dk_model_describe, get()); }
    void save(const std::filesystem::path &path) const { check(dk_model_save(get(), detail::to_path(path).c_str())); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_model_to_bytes, get()); }
    static Model load(const std::filesystem::path &path) {
        return detail::make<Model>(dk_model_load, detail::to_path(path).c_str());
    }
    static Model from_bytes(const void *data, std::size_t size) {
        return detail::make<Model>(dk_model_from_bytes, data, size);
    }
};

} // namespace distkern

#endif
