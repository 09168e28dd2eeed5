//! An inverted index with precomputed term scores, so that a search only sums them.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::Doc;
use crate::synonyms::{spelled_out, synonyms};
use crate::words::{parameter_text, stems, tokens};

/// BM25's k1: how soon repeating a word stops raising the score.
const K1: f32 = 1.2;
/// BM25's b: how much a long field lowers the score of its words.
const B: f32 = 0.75;
const SYNONYM_WEIGHT: f32 = 0.6;
/// Bounds the work that one wordy tool or query can cause.
const MAX_TOKENS: usize = 400;

struct Field {
    weight: f32,
    /// In words. A constant, so that a tool can be scored without seeing the others first.
    average_length: f32,
}

const SERVER: Field = Field { weight: 2.0, average_length: 1.0 };
const NAME: Field = Field { weight: 3.0, average_length: 3.0 };
const TITLE: Field = Field { weight: 1.0, average_length: 3.0 };
const DESCRIPTION: Field = Field { weight: 1.0, average_length: 25.0 };
const PARAMETERS: Field = Field { weight: 0.3, average_length: 30.0 };

/// The tools that use one word, each with its term score scaled to 0..=255.
#[derive(Default)]
struct Postings {
    tools: Vec<u32>,
    scores: Vec<u8>,
}

#[derive(Default)]
pub struct Index {
    words: HashMap<Box<str>, usize>,
    postings: Vec<Postings>,
    /// Hashes of each tool's name, alone and after its server's.
    names: Vec<[u64; 2]>,
}

impl Index {
    pub fn new<'a>(docs: impl Iterator<Item = Doc<'a>>) -> Self {
        let mut index = Self::default();
        // Stemming is the slow step, and most words come again.
        let mut known: HashMap<Box<str>, Vec<usize>> = HashMap::default();
        let mut counts: HashMap<usize, f32> = HashMap::default();
        let mut words = Vec::new();
        for (tool, doc) in (0..).zip(docs) {
            let parameters = parameter_text(doc.parameters);
            let fields = [
                (SERVER, doc.server),
                (NAME, doc.name),
                (TITLE, doc.title),
                (DESCRIPTION, doc.description),
                (PARAMETERS, &parameters),
            ];
            for (field, text) in fields {
                for token in tokens(text).take(MAX_TOKENS) {
                    if !known.contains_key(token) {
                        known.insert(
                            token.into(),
                            stems(token).into_iter().map(|stem| index.word(stem)).collect(),
                        );
                    }
                    words.extend_from_slice(&known[token]);
                }
                let length = 1.0 - B + B * words.len() as f32 / field.average_length;
                for word in words.drain(..) {
                    *counts.entry(word).or_default() += field.weight / length;
                }
            }
            for (word, count) in counts.drain() {
                index.postings[word].tools.push(tool);
                index.postings[word].scores.push((255.0 * count / (count + K1)).ceil() as u8);
            }
            index.names.push([name_hash(doc.name), name_hash(&format!("{}-{}", doc.server, doc.name))]);
        }
        for postings in &mut index.postings {
            postings.tools.shrink_to_fit();
            postings.scores.shrink_to_fit();
        }
        index
    }

    /// The positions of the best tools, best first. A tool that shares no word with the query is left out.
    pub fn search(&self, query: &str, limit: usize) -> Vec<usize> {
        let mut terms: Vec<String> =
            tokens(query).take(MAX_TOKENS).flat_map(spelled_out).flat_map(stems).collect();
        terms.sort();
        terms.dedup();
        let mut scores = vec![0.0_f32; self.names.len()];
        let mut best = scores.clone();
        for word in &terms {
            // A query word and its synonyms count once: only the best match scores.
            let alternatives = synonyms(word).iter().map(|synonym| (synonym, SYNONYM_WEIGHT));
            for (word, weight) in alternatives.chain([(word, 1.0)]) {
                for (tool, score) in self.matches(word) {
                    best[tool] = best[tool].max(weight * score);
                }
            }
            for (score, best) in scores.iter_mut().zip(&mut best) {
                *score += std::mem::take(best);
            }
        }
        let name = name_hash(query);
        let mut ranked: Vec<(f32, usize)> = (scores.into_iter().zip(&self.names).zip(0..))
            .map(|((score, names), tool)| (if names.contains(&name) { f32::MAX } else { score }, tool))
            .filter(|(score, _)| *score > 0.0)
            .collect();
        let best_first = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if limit < ranked.len() {
            ranked.select_nth_unstable_by(limit, best_first);
            ranked.truncate(limit);
        }
        ranked.sort_unstable_by(best_first);
        ranked.into_iter().map(|(_, tool)| tool).collect()
    }

    /// Each tool that uses `word`, with its score weighted by the word's inverse document frequency.
    fn matches(&self, word: &str) -> impl Iterator<Item = (usize, f32)> {
        self.words.get(word).into_iter().flat_map(|word| {
            let Postings { tools, scores } = &self.postings[*word];
            let (all, using) = (self.names.len() as f32, tools.len() as f32);
            let idf = ((all - using + 0.5) / (using + 0.5)).ln_1p();
            tools.iter().zip(scores).map(move |(tool, score)| (*tool as usize, idf * f32::from(*score)))
        })
    }

    fn word(&mut self, stem: String) -> usize {
        *self.words.entry(stem.into()).or_insert_with(|| {
            self.postings.push(Postings::default());
            self.postings.len() - 1
        })
    }
}

fn name_hash(name: &str) -> u64 {
    FixedState::default().hash_one(name.trim().to_lowercase())
}
