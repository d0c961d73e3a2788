use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix_mut};
use super::options::or_defaults;
use super::report::dk_report;
use crate::runtime::error;
use crate::{Bags, Context, Encoder, Labels, Model, Options};

/// Fits a model of classes, numbers or survival times, choosing its settings from these bags alone. `encoder` may be NULL.
/// Takes the options of `fit_model`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_fit_model(
    context: Option<&Context>,
    bags: Option<&Bags>,
    labels: Option<&Labels>,
    encoder: Option<&Encoder>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Model>>,
) -> dk_status {
    create(out, || {
        let bags = required(bags, "bags")?;
        let labels = required(labels, "labels")?;
        required(context, "context")?.fit_model(bags, labels, encoder, or_defaults(options))
    })
}

/// The number of columns that `dk_predict` writes under these options.
#[unsafe(no_mangle)]
pub extern "C" fn dk_prediction_width(
    model: Option<&Model>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<usize>>,
) -> dk_status {
    guard(|| {
        required(out, "out")?.write(required(model, "model")?.prediction_width(or_defaults(options))?);
        Ok(())
    })
}

/// Writes a row for each bag. By default it holds the outputs of a regression, or the class as a zero-based
/// index into the "classes" of `dk_model_describe`, which are sorted unless they have an order.
/// With the option "type" set to "prob"
/// or "score", it holds a value for each class; with "interval", each output's value, lower end and upper end;
/// with "novelty", one number that is above 1 for a bag unlike those in training. A classifier's scores are its log
/// probabilities, up to a constant for each bag. Several yes/no labels get 0 or 1, a probability or the log odds each.
/// A survival model gives the relative hazard; with "score", its logarithm; and with "survival", the chance of
/// outlasting each of "times". A warning names the bags that lie far outside the training data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_predict(
    context: Option<&Context>,
    model: Option<&Model>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let model = required(model, "model")?;
        let bags = required(bags, "bags")?;
        let options = or_defaults(options);
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, (bags.len(), model.prediction_width(options)?), "out") }?;
        out.write(required(context, "context")?.predict(model, bags, options)?.view());
        Ok(())
    })
}

/// What `dk_predict` would write for the training bags, without computing it again. Takes the options of `fitted`:
/// with "held_out", each bag is predicted by a fit that left it out. It fails for a model from `dk_model_load`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_model_fitted(
    model: Option<&Model>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let fitted = required(model, "model")?.training_predictions(or_defaults(options))?;
        // SAFETY: the header's rule for pointers.
        unsafe { Output::new(out, fitted.dim(), "out") }?.write(fitted.view());
        Ok(())
    })
}

/// Reports what a model was fitted to, its classes, and what was chosen.
#[unsafe(no_mangle)]
pub extern "C" fn dk_model_describe(
    model: Option<&Model>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(model, "model")?.describe().into()))
}

/// A copy of a model's encoder. It is an error if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn dk_model_encoder(
    model: Option<&Model>,
    out: Option<&mut MaybeUninit<*mut Encoder>>,
) -> dk_status {
    create(out, || {
        required(model, "model")?
            .encoder()
            .cloned()
            .ok_or_else(|| error!(Argument, "the model has no encoder"))
    })
}

/// Frees a model.
#[unsafe(no_mangle)]
pub extern "C" fn dk_model_free(model: Option<Box<Model>>) {
    drop(model);
}
