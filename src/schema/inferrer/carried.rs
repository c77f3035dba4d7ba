//! Finds the fields that the `carry` rules copy, and the values below which they are copied.

use super::need::stored_values;
use crate::schema::plan::{Census, Plan, ValueKind, ValueType};
use crate::schema::survey::{Node, Survey};

pub struct Carried<'s> {
    /// The rule's position.
    pub rule: usize,
    /// The elements of the last array on the field's path, or else the documents.
    pub scope: &'s Node,
    pub census: Census,
}

pub fn find_carried<'s>(plan: &Plan, survey: &'s Survey) -> Vec<Carried<'s>> {
    let mut found = Vec::new();
    for (rule, path) in plan.rules.carry.iter().enumerate() {
        let mut reached = vec![(&survey.root, &survey.root)];
        for key in path.keys().unwrap_or_default() {
            let mut members = Vec::new();
            for (scope, node) in reached {
                let elements = node.through_arrays().skip(1).map(|inner| (inner, inner));
                for (scope, holder) in elements.chain([(scope, node)]) {
                    members.extend(holder.members.get(key).map(|member| (scope, member)));
                }
            }
            reached = members;
        }
        for (scope, field) in reached {
            let containers = field.counts.containers();
            let to = plan.types().get(path).copied();
            let to = to.filter(|_| field.counts.total() > containers);
            let (mut census, _) = stored_values(field, ValueKind::Scalar, to);
            if containers > 0 {
                census.add(ValueType::Text, containers);
            }
            found.push(Carried {
                rule,
                scope,
                census,
            });
        }
    }
    found
}
