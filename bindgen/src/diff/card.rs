//! Compares the interfaces, capabilities, skills and modes of two cards.

use std::collections::{BTreeSet, HashMap, HashSet};

use a2a_forge::skill::{HINTS_URI, SCHEMAS_URI, media_type};
use a2a_forge::v1::{AgentCapabilities, AgentCard, AgentSkill};

use super::budget::Budget;
use super::payloads::{PayloadComparison, Payloads};
use super::security::Security;
use super::{BreakingChange, ChangeKind, DiffError, Direction, truncate};

const DIRECTIONS: [Direction; 2] = [Direction::Input, Direction::Output];

pub fn compare_cards(old: &AgentCard, new: &AgentCard) -> Result<Vec<BreakingChange>, DiffError> {
    index_skills(old).map_err(DiffError::InvalidOldCard)?;
    let new_skills = index_skills(new).map_err(DiffError::InvalidNewCard)?;
    let mut payloads = PayloadComparison::new(
        Payloads::compile(old).map_err(DiffError::InvalidOldCard)?,
        Payloads::compile(new).map_err(DiffError::InvalidNewCard)?,
    );
    let (security, budget) = (Security::new(old, new), &mut Budget::new());

    let mut changes = compare_interfaces(old, new);
    changes.extend(compare_capabilities(old, new));
    changes.extend(security.compare_agent(budget)?);
    for direction in DIRECTIONS {
        for mode in get_modes(old, None, direction) {
            // Moving a default into every skill is no change.
            let mut is_removed =
                |skill| Ok(!has_mode(get_modes(new, skill, direction), mode, budget)?);
            if is_removed(None)? {
                let removals = new.skills.iter().map(|skill| is_removed(Some(skill)));
                let removals = removals.collect::<Result<Vec<_>, DiffError>>()?;
                if removals.is_empty() || removals.contains(&true) {
                    changes.push(report_removed_mode(direction, mode, "default "));
                }
            }
        }
    }
    for old_skill in &old.skills {
        let mut skill_changes = Vec::new();
        if let Some(&new_skill) = new_skills.get(old_skill.id.as_str()) {
            skill_changes.extend(security.compare_skill(old_skill, new_skill, budget)?);
            for direction in DIRECTIONS {
                let uses_defaults = [old_skill, new_skill]
                    .iter()
                    .all(|skill| get_own_modes(skill, direction).is_empty());
                let mut retained_modes = Vec::new();
                for mode in get_modes(old, Some(old_skill), direction) {
                    if has_mode(get_modes(new, Some(new_skill), direction), mode, budget)? {
                        retained_modes.push(mode.as_str());
                    } else if !uses_defaults {
                        skill_changes.push(report_removed_mode(direction, mode, ""));
                    }
                }
                skill_changes.extend(payloads.compare_skill(
                    &old_skill.id,
                    direction,
                    &retained_modes,
                ));
            }
        } else {
            skill_changes.push(BreakingChange::new(ChangeKind::SkillRemoved, "removed".into()));
        }
        for change in skill_changes {
            let example_size =
                change.example.as_ref().map_or(0, |example| example.to_string().len());
            budget.charge(100 + old_skill.id.len() + example_size)?;
            changes.push(BreakingChange { skill: Some(old_skill.id.to_string()), ..change });
        }
    }
    Ok(changes)
}

fn index_skills(card: &AgentCard) -> Result<HashMap<&str, &AgentSkill>, String> {
    let mut skills = HashMap::new();
    for (index, skill) in card.skills.iter().enumerate() {
        if skills.insert(skill.id.as_str(), skill).is_some() {
            return Err(format!(
                "$.skills[{index}].id: duplicate skill id {:?}",
                truncate(&skill.id)
            ));
        }
    }
    Ok(skills)
}

/// An interface is its version and its binding. Callers read its URL and tenant from the card.
fn compare_interfaces(old: &AgentCard, new: &AgentCard) -> Vec<BreakingChange> {
    let [old, new] = [old, new].map(|card| {
        let interfaces = card.supported_interfaces.iter().map(|interface| {
            // A patch version does not affect compatibility.
            let version: Vec<_> = interface.protocol_version.split('.').take(2).collect();
            (version.join("."), interface.protocol_binding.as_str())
        });
        interfaces.collect::<BTreeSet<_>>()
    });
    let new_versions: HashSet<_> = new.iter().map(|(version, _)| version).collect();
    let changes = old.difference(&new).map(|(version, binding)| {
        let (is_offered, version) = (new_versions.contains(version), truncate(version));
        match is_offered {
            true => BreakingChange::new(
                ChangeKind::InterfaceRemoved,
                format!(
                    "the interface {:?} of protocol version {version:?} is removed",
                    truncate(binding)
                ),
            ),
            false => BreakingChange::new(
                ChangeKind::ProtocolVersionRemoved,
                format!("protocol version {version:?} is removed"),
            ),
        }
    });
    let mut changes: Vec<_> = changes.collect();
    changes.dedup();
    changes
}

fn compare_capabilities(old: &AgentCard, new: &AgentCard) -> Vec<BreakingChange> {
    let none = AgentCapabilities::default();
    let [old, new] = [old, new].map(|card| card.capabilities.as_ref().unwrap_or(&none));
    let mut changes = Vec::new();
    for (name, old_flag, new_flag) in [
        ("streaming", old.streaming, new.streaming),
        ("pushNotifications", old.push_notifications, new.push_notifications),
        ("extendedAgentCard", old.extended_agent_card, new.extended_agent_card),
    ] {
        if old_flag == Some(true) && new_flag != Some(true) {
            let message = format!("the capability {name} is removed");
            changes.push(BreakingChange::new(ChangeKind::CapabilityRemoved, message));
        }
    }
    let new_uris: HashSet<_> = new.extensions.iter().map(|extension| &extension.uri).collect();
    for extension in old.extensions.iter().filter(|extension| !new_uris.contains(&extension.uri)) {
        // The effect of removing schemas is reported for each skill.
        if !extension.required && ![SCHEMAS_URI, HINTS_URI].contains(&extension.uri.as_str()) {
            let message = format!("the extension {:?} is removed", truncate(&extension.uri));
            changes.push(BreakingChange::new(ChangeKind::CapabilityRemoved, message));
        }
    }
    let [old_required, new_required] = [old, new].map(|capabilities| {
        let required = capabilities.extensions.iter().filter(|extension| extension.required);
        required.map(|extension| &extension.uri).collect::<BTreeSet<_>>()
    });
    changes.extend(new_required.difference(&old_required).map(|uri| {
        let message = format!("the extension {:?} is now required", truncate(uri));
        BreakingChange::new(ChangeKind::ExtensionRequired, message)
    }));
    changes
}

fn get_own_modes(skill: &AgentSkill, direction: Direction) -> &[String] {
    if direction == Direction::Input { &skill.input_modes } else { &skill.output_modes }
}

/// The modes of `skill`, or the card's defaults if it lists none.
fn get_modes<'a>(
    card: &'a AgentCard,
    skill: Option<&'a AgentSkill>,
    direction: Direction,
) -> &'a [String] {
    match skill.map(|skill| get_own_modes(skill, direction)) {
        Some(modes @ [_, ..]) => modes,
        _ if direction == Direction::Input => &card.default_input_modes,
        _ => &card.default_output_modes,
    }
}

fn has_mode(modes: &[String], mode: &str, budget: &mut Budget) -> Result<bool, DiffError> {
    for listed in modes {
        budget.charge(1 + (listed.len() / 16 + 1) * (mode.len() / 16 + 1) / 16)?;
        if listed == mode || media_type::matches(listed, mode) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn report_removed_mode(direction: Direction, mode: &str, qualifier: &str) -> BreakingChange {
    let message = format!("the {qualifier}{direction} mode {:?} is removed", truncate(mode));
    BreakingChange {
        direction: Some(direction),
        ..BreakingChange::new(ChangeKind::ModeRemoved, message)
    }
}
